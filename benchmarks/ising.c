// Lesson 13's `update`, in C, with the same two loops over each row.
#include <stdint.h>

static inline uint64_t mix(uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

// Update one colour of a whole square lattice, which has a halo row above it and one below.
void update(int8_t *strip, long size, uint64_t seed, const uint64_t *restrict limits,
            uint64_t sweep, long colour)
{
    uint64_t key = mix(mix(seed) + sweep);
    uint8_t agreement[size];
    long last = size - 1;
    for (long row = 0; row < size; row++) {
        int8_t *restrict here = strip + (row + 1) * size;
        const int8_t *restrict above = here - size, *restrict below = here + size;
        agreement[0] = here[0] * (above[0] + below[0] + here[last] + here[1]) + 4;
        agreement[last] = here[last] * (above[last] + below[last] + here[last - 1] + here[0]) + 4;
        for (long column = 1; column < last; column++) {
            int around = above[column] + below[column] + here[column - 1] + here[column + 1];
            agreement[column] = here[column] * around + 4;
        }
        for (long column = (row + colour) % 2; column < size; column += 2) {
            uint64_t chance = mix(key + (row * size + column) * 0x9E3779B97F4A7C15) >> 32;
            here[column] *= 1 - 2 * (chance < limits[agreement[column]]);
        }
    }
}
