// Runs one kernel, and prints what CUDA made of it.

#include <cuda_runtime.h>

#include <cstdio>

namespace {

__global__ void answer(int* value) {
    *value = 42;
}

}  // namespace

int main() {
    int* on_device = nullptr;
    int value = 0;
    cudaMalloc(&on_device, sizeof value);
    answer<<<1, 1>>>(on_device);
    const cudaError_t launch = cudaGetLastError();
    cudaMemcpy(&value, on_device, sizeof value, cudaMemcpyDeviceToHost);
    std::puts(cudaGetErrorString(launch));
    return value == 42 ? 0 : 1;
}
