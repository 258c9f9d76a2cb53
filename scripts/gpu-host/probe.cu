// Runs a kernel and then a cuDNN ReLU on the GPU, and checks the result.

#include <cuda_runtime.h>
#include <cudnn.h>

#include <array>
#include <cstdio>
#include <cstdlib>

namespace {

constexpr int count = 4;

void require(bool holds, const char* what) {
    if (holds) return;
    std::fprintf(stderr, "%s failed: %s\n", what, cudaGetErrorString(cudaGetLastError()));
    std::exit(1);
}

__global__ void fill(float* values) {
    values[threadIdx.x] = 2.0F * static_cast<float>(threadIdx.x) - 3.0F;
}

void rectify(float* values) {
    cudnnHandle_t handle = nullptr;
    cudnnTensorDescriptor_t tensor = nullptr;
    cudnnActivationDescriptor_t relu = nullptr;
    const float one = 1;
    const float zero = 0;
    require(cudnnCreate(&handle) == CUDNN_STATUS_SUCCESS, "cudnnCreate");
    cudnnCreateTensorDescriptor(&tensor);
    cudnnSetTensor4dDescriptor(tensor, CUDNN_TENSOR_NCHW, CUDNN_DATA_FLOAT, 1, 1, 1, count);
    cudnnCreateActivationDescriptor(&relu);
    cudnnSetActivationDescriptor(relu, CUDNN_ACTIVATION_RELU, CUDNN_NOT_PROPAGATE_NAN, 0);
    require(cudnnActivationForward(handle, relu, &one, tensor, values, &zero, tensor, values) ==
                CUDNN_STATUS_SUCCESS,
            "cudnnActivationForward");
}

std::array<float, count> to_host(const float* values) {
    std::array<float, count> copy{};
    require(cudaMemcpy(copy.data(), values, sizeof copy, cudaMemcpyDeviceToHost) == cudaSuccess,
            "cudaMemcpy");
    return copy;
}

}  // namespace

int main() {
    cudaDeviceProp device{};
    float* values = nullptr;
    require(cudaGetDeviceProperties(&device, 0) == cudaSuccess, "finding a GPU");
    require(cudaMalloc(&values, count * sizeof(float)) == cudaSuccess, "cudaMalloc");
    fill<<<1, count>>>(values);
    require(to_host(values) == std::array<float, count>{-3, -1, 1, 3}, "the kernel");
    rectify(values);
    require(to_host(values) == std::array<float, count>{0, 0, 1, 3}, "the ReLU");
    std::printf("A kernel and cuDNN %zu gave the right results on %s.\n", cudnnGetVersion(),
                device.name);
}
