// The course's stream in C with vector intrinsics: the ceiling that labkit's numba kernel is held
// against. It counts the same hits. Build it with: cc -O3 -march=native -DCHAINS=4 -shared -fPIC
// CHAINS vectors are under way at once, to hide the time that a multiplication takes. The best
// number depends on the CPU, so peers.py tries several.
#include <stdint.h>

#define M0 0xD2511F53u
#define M1 0xCD9E8D57u

// Each instruction set supplies a vector of LANES words, and the same few operations on it.
#if defined(__AVX512F__)
#include <immintrin.h>
enum { LANES = 8 };
typedef __m512i words, sums;  // a word is the low half of a 64-bit lane; the other half is ignored
#define X86(name) _mm512_##name
#define all(word) _mm512_set1_epi64(word)
#define xor3(a, b, c) _mm512_ternarylogic_epi64(a, b, c, 0x96)
#elif defined(__AVX2__)
#include <immintrin.h>
enum { LANES = 4 };
typedef __m256i words, sums;
#define X86(name) _mm256_##name
#define all(word) _mm256_set1_epi64x(word)
#define xor3(a, b, c) ((a) ^ ((b) ^ (c)))
#elif defined(__aarch64__)
#include <arm_neon.h>
enum { LANES = 4 };
typedef uint32x4_t words;
typedef uint64x2_t sums;
#define all(word) vdupq_n_u32(word)
#define xor3(a, b, c) ((a) ^ ((b) ^ (c)))
#else
#error "this CPU has none of AVX-512, AVX2 and NEON"
#endif

#ifdef X86
static inline void multiply(words a, words b, words* high, words* low)
{
    *low = X86(mul_epu32)(a, b);
    *high = X86(shuffle_epi32)(*low, 0xF5);
}

static inline sums add_misses(sums misses, words x, words y)
{
    x = X86(srli_epi32)(x, 1), y = X86(srli_epi32)(y, 1);
    return misses + X86(srli_epi64)(X86(mul_epu32)(x, x) + X86(mul_epu32)(y, y), 62);
}
#else
static inline void multiply(words a, words b, words* high, words* low)
{
    words left = vreinterpretq_u32_u64(vmull_u32(vget_low_u32(a), vget_low_u32(b)));
    words right = vreinterpretq_u32_u64(vmull_high_u32(a, b));
    *low = vuzp1q_u32(left, right), *high = vuzp2q_u32(left, right);
}

static inline sums add_misses(sums misses, words x, words y)
{
    x = vshrq_n_u32(x, 1), y = vshrq_n_u32(y, 1);
    uint32x2_t left_x = vget_low_u32(x), left_y = vget_low_u32(y);
    misses = vsraq_n_u64(misses, vmlal_u32(vmull_u32(left_x, left_x), left_y, left_y), 62);
    return vsraq_n_u64(misses, vmlal_high_u32(vmull_high_u32(x, x), y, y), 62);
}
#endif

// The misses in steps * CHAINS * LANES pairs from number `first` on, which share their high word.
static uint64_t vector_misses(uint64_t seed, uint64_t first, uint64_t steps)
{
    words counter, c0[CHAINS], c1[CHAINS], c2[CHAINS], c3[CHAINS];
    sums misses = {0};
    for (int lane = 0; lane < LANES; lane++)
        counter[lane] = (uint32_t) first + lane;
#ifdef X86
    words product = X86(mul_epu32)(counter, all(M0));
#endif
    while (steps--) {
        uint32_t k0 = seed, k1 = seed >> 32;
        for (int c = 0; c < CHAINS; c++) {  // the first round, in which c2 and c3 are 0
#ifdef X86
            c2[c] = X86(shuffle_epi32)(product, 0xF5), c3[c] = product;
            product += all((uint64_t) M0 * LANES);  // the counter grows evenly, and so does this
#else
            multiply(counter, all(M0), &c2[c], &c3[c]);
            counter += all(LANES);
#endif
            c0[c] = all((uint32_t) (first >> 32) ^ k0), c1[c] = all(0), c2[c] ^= all(k1);
        }
#pragma GCC unroll 9
        for (int round = 1; round < 10; round++) {
            k0 += 0x9E3779B9, k1 += 0xBB67AE85;
            for (int c = 0; c < CHAINS; c++) {
                words high0, low0, high1, low1;
                multiply(c0[c], all(M0), &high0, &low0);
                multiply(c2[c], all(M1), &high1, &low1);
                c0[c] = xor3(high1, c1[c], all(k0)), c1[c] = low1;
                c2[c] = xor3(high0, c3[c], all(k1)), c3[c] = low0;
            }
        }
        for (int c = 0; c < CHAINS; c++)
            misses = add_misses(add_misses(misses, c0[c], c1[c]), c2[c], c3[c]);
    }
    uint64_t total = 0;
    for (unsigned lane = 0; lane < sizeof(sums) / 8; lane++)
        total += misses[lane];
    return total;
}

static int is_hit(uint64_t seed, uint64_t sample)
{
    uint32_t c0 = sample >> 1, c1 = sample >> 33, c2 = 0, c3 = 0, k0 = seed, k1 = seed >> 32;
    for (int round = 0; round < 10; round++, k0 += 0x9E3779B9, k1 += 0xBB67AE85) {
        uint64_t p0 = (uint64_t) c0 * M0, p1 = (uint64_t) c2 * M1;
        c0 = (p1 >> 32) ^ c1 ^ k0, c1 = p1;
        c2 = (p0 >> 32) ^ c3 ^ k1, c3 = p0;
    }
    uint64_t x = (sample % 2 ? c2 : c0) >> 1, y = (sample % 2 ? c3 : c1) >> 1;
    return x * x + y * y < 1ull << 62;
}

uint64_t count_hits(uint64_t seed, uint64_t start, uint64_t samples)
{
    const uint64_t step = 2 * CHAINS * LANES, span = 1ull << 33;  // samples with one high word
    uint64_t hits = 0;
    while (samples) {
        uint64_t room = span - start % span;
        uint64_t steps = start % 2 ? 0 : (samples < room ? samples : room) / step;
        uint64_t done = steps ? steps * step : 1;
        hits += steps ? done - vector_misses(seed, start / 2, steps) : is_hit(seed, start);
        start += done, samples -= done;
    }
    return hits;
}
