// Lesson 13's `update`, in C. The two columns that wrap round are done apart, so that the loop
// over the others has no test in it, and the compiler is free to use vector instructions.
#include <stdint.h>

static inline uint64_t mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

static inline int8_t after_its_turn(int spin, int around, uint64_t key, uint64_t position,
                                    const uint64_t *limits)
{
    uint64_t chance = mix(key + position * 0x9E3779B97F4A7C15) >> 32;
    return spin * (1 - 2 * (chance < limits[spin * around + 4]));
}

// Update one colour of a whole square lattice, which has a halo row above it and one below.
void update(int8_t *strip, long size, uint64_t seed, const uint64_t *restrict limits,
            uint64_t sweep, long colour)
{
    uint64_t key = mix(mix(seed) + sweep);
    for (long row = 0; row < size; row++) {
        int8_t *restrict here = strip + (row + 1) * size;
        const int8_t *restrict above = here - size, *restrict below = here + size;
        long is_odd = (row + colour) % 2, edge = is_odd ? size - 1 : 0;
        int around = above[edge] + below[edge] + here[size - 1 - edge] + here[edge ? edge - 1 : 1];
        here[edge] = after_its_turn(here[edge], around, key, row * size + edge, limits);
        for (long column = 2 - is_odd; column < size - 1; column += 2) {
            around = above[column] + below[column] + here[column - 1] + here[column + 1];
            here[column] = after_its_turn(here[column], around, key, row * size + column, limits);
        }
    }
}
