// The kernel of with_cupy.py. with_cuda.py has the same one in Python.

// How many of a pair's two samples miss the circle. c0 and c1 are the two words of its number.
__device__ unsigned misses_in_pair(unsigned c0, unsigned c1, unsigned k0, unsigned k1)
{
    const unsigned m0 = 0xD2511F53, m1 = 0xCD9E8D57;
    unsigned c2 = 0, c3 = 0;
#pragma unroll
    for (int round = 0; round < 10; round++) {
        unsigned high0 = __umulhi(c0, m0), low0 = c0 * m0;
        unsigned high1 = __umulhi(c2, m1), low1 = c2 * m1;
        c0 = high1 ^ c1 ^ k0, c1 = low1;
        c2 = high0 ^ c3 ^ k1, c3 = low0;
        k0 += 0x9E3779B9, k1 += 0xBB67AE85;
    }
    unsigned long long x0 = c0 >> 1, y0 = c1 >> 1, x1 = c2 >> 1, y1 = c3 >> 1;
    // x*x + y*y is below 2^63, so bit 62 alone tells a miss.
    return (unsigned) ((x0 * x0 + y0 * y0) >> 62) + (unsigned) ((x1 * x1 + y1 * y1) >> 62);
}

extern "C" __global__ void count_misses(
    unsigned long long seed, unsigned high, unsigned first, unsigned pairs,
    unsigned long long* totals)
{
    const unsigned k0 = seed, k1 = seed >> 32, stride = gridDim.x * blockDim.x;
    const unsigned me = blockIdx.x * blockDim.x + threadIdx.x;
    unsigned misses = 0, low = first + me;
    // A stride loop. Its steps are known beforehand, so the compiler can take four at a time.
#pragma unroll 4
    for (unsigned steps = (pairs + stride - 1 - me) / stride; steps > 0; steps--, low += stride)
        misses += misses_in_pair(low, high, k0, k1);
    // Each block has a total of its own, so that threads do not all queue for one.
    atomicAdd(&totals[blockIdx.x], (unsigned long long) misses);
}
