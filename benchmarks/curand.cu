// The usual fast way on a GPU: NVIDIA's own Philox, with a state in each thread's registers.
#include <curand_kernel.h>

extern "C" __global__ void count_hits(
    unsigned long long seed, unsigned long long pairs, unsigned long long* totals)
{
    const unsigned me = blockIdx.x * blockDim.x + threadIdx.x, stride = gridDim.x * blockDim.x;
    curandStatePhilox4_32_10_t state;
    curand_init(seed, me, 0, &state);
    unsigned hits = 0;
    for (unsigned steps = (pairs + stride - 1 - me) / stride; steps > 0; steps--) {
        float4 p = curand_uniform4(&state);
        hits += (p.x * p.x + p.y * p.y < 1.0f) + (p.z * p.z + p.w * p.w < 1.0f);
    }
    atomicAdd(&totals[blockIdx.x], (unsigned long long) hits);
}
