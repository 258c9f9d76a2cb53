#include <algorithm>

__global__ void saxpy_kernel(int count, float a, const float* x, float* y) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) y[i] += a * x[i];
}

extern "C" int runtime_version() {
    return CUDART_VERSION;
}

/// y += a * x. Returns CUDA's error message, or null.
extern "C" const char* saxpy(int count, float a, const float* x, float* y) {
    constexpr int block = 256;
    float* both = nullptr;
    cudaError_t status = cudaMallocManaged(&both, 2 * sizeof(float) * count);
    if (status != cudaSuccess) return cudaGetErrorString(status);
    std::copy_n(y, count, std::copy_n(x, count, both));
    saxpy_kernel<<<count / block + 1, block>>>(count, a, both, both + count);
    status = cudaGetLastError();
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (status == cudaSuccess) std::copy_n(both + count, count, y);
    cudaFree(both);
    return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}
