// bench/gpu/bench.cu: checks and times the samples on CUDA beside NVIDIA's libraries, with the data
// on the device and TF32 off.   bench SAMPLES [gemm] [conv] [reduce] [scan]
#include "harness.cuh"

#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <cudnn.h>

static std::string samples;

static void time_product(Table &table, cublasHandle_t blas, int m, int n, int k,
                         const char *specialize) {
    Array<float> a({m, k}), b({k, n}), ours({m, n}), theirs({m, n});
    a.randomize(1), b.randomize(2), ours.randomize(3), theirs.randomize(3);
    Kernel matmul(samples + "/matmul.mlir", "matmul", {{"specialize", specialize}});
    std::vector<weft_value> arguments = {a.value(), b.value(), ours.value()};
    auto run_ours = [&] { matmul(arguments); };
    auto run_theirs = [&] {
        float one = 1;
        CHECK(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, n, m, k, &one, b.data, n, a.data, k, &one,
                          theirs.data, n));
    };
    run_ours(), run_theirs();
    double error = relative_error(ours, theirs), time = microseconds(run_ours);
    std::string name = std::to_string(m) + "x" + std::to_string(n) + "x" + std::to_string(k);
    table.add(name + (specialize[0] == 'n' ? ", ? shapes" : ""), 2.0 * m * n * k, time,
              microseconds(run_theirs), error, 1e-5);
}

static void time_products() {
    cublasHandle_t blas;
    CHECK(cublasCreate(&blas));
    {
        Table table("f32 GEMM at 4096", "cuBLAS us", "TFLOP/s", 0.8);
        time_product(table, blas, 4096, 4096, 4096, "shapes");
        time_product(table, blas, 4096, 4096, 4096, "none");
    }
    Table table("other f32 GEMM", "cuBLAS us", "TFLOP/s", 0.8);
    time_product(table, blas, 1024, 1024, 1024, "shapes");
    time_product(table, blas, 2048, 2048, 2048, "shapes");
    time_product(table, blas, 3001, 2999, 3003, "shapes");
    time_product(table, blas, 64, 4096, 4096, "shapes");
    cublasDestroy(blas);
}

struct Layer {
    int size, channels, features, kernel, stride;
    int pad() const { return kernel / 2; }
    int output_size() const { return (size + 2 * pad() - kernel) / stride + 1; }
};

constexpr int batch = 32;
constexpr Layer resnet50[] = {
    {224, 3, 64, 7, 2},     {56, 64, 64, 1, 1},    {56, 64, 64, 3, 1},    {56, 64, 256, 1, 1},
    {56, 256, 64, 1, 1},    {56, 256, 128, 1, 1},  {56, 128, 128, 3, 2},  {28, 128, 512, 1, 1},
    {56, 256, 512, 1, 2},   {28, 512, 128, 1, 1},  {28, 128, 128, 3, 1},  {28, 512, 256, 1, 1},
    {28, 256, 256, 3, 2},   {14, 256, 1024, 1, 1}, {28, 512, 1024, 1, 2}, {14, 1024, 256, 1, 1},
    {14, 256, 256, 3, 1},   {14, 1024, 512, 1, 1}, {14, 512, 512, 3, 2},  {7, 512, 2048, 1, 1},
    {14, 1024, 2048, 1, 2}, {7, 2048, 512, 1, 1},  {7, 512, 512, 3, 1},
};

// With the fastest algorithm that cuDNN finds for this layout.
static double time_cudnn(cudnnHandle_t dnn, Layer l, cudnnTensorFormat_t layout, float *input,
                         float *filter, float *output) {
    cudnnTensorDescriptor_t x, y;
    cudnnFilterDescriptor_t w;
    cudnnConvolutionDescriptor_t conv;
    CHECK(cudnnCreateTensorDescriptor(&x) || cudnnCreateTensorDescriptor(&y) ||
          cudnnCreateFilterDescriptor(&w) || cudnnCreateConvolutionDescriptor(&conv));
    CHECK(
        cudnnSetTensor4dDescriptor(x, layout, CUDNN_DATA_FLOAT, batch, l.channels, l.size, l.size));
    CHECK(cudnnSetTensor4dDescriptor(y, layout, CUDNN_DATA_FLOAT, batch, l.features,
                                     l.output_size(), l.output_size()));
    CHECK(cudnnSetFilter4dDescriptor(w, CUDNN_DATA_FLOAT, layout, l.features, l.channels, l.kernel,
                                     l.kernel));
    CHECK(cudnnSetConvolution2dDescriptor(conv, l.pad(), l.pad(), l.stride, l.stride, 1, 1,
                                          CUDNN_CROSS_CORRELATION, CUDNN_DATA_FLOAT));
    CHECK(cudnnSetConvolutionMathType(conv, CUDNN_FMA_MATH));

    Array<char> workspace({2LL << 30});
    cudnnConvolutionFwdAlgoPerf_t best;
    int found;
    CHECK(cudnnFindConvolutionForwardAlgorithmEx(dnn, x, input, w, filter, conv, y, output, 1,
                                                 &found, &best, workspace.data, workspace.count));
    double time = microseconds([&] {
        float one = 1, zero = 0;
        CHECK(cudnnConvolutionForward(dnn, &one, x, input, w, filter, conv, best.algo,
                                      workspace.data, workspace.count, &zero, y, output));
    });
    cudnnDestroyTensorDescriptor(x), cudnnDestroyTensorDescriptor(y);
    cudnnDestroyFilterDescriptor(w), cudnnDestroyConvolutionDescriptor(conv);
    return time;
}

__global__ void transpose(const float *from, float *to, int rows, int columns) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < rows * columns)
        to[i % columns * rows + i / columns] = from[i];
}

// weft has NHWC images; cuDNN is given the better of NHWC and NCHW, and its own filter layouts.
static void time_layer(Table &table, cudnnHandle_t dnn, Layer l) {
    int size = l.output_size(), taps = l.kernel * l.kernel * l.channels;
    Array<float> input({batch, l.size, l.size, l.channels});
    Array<float> filter({l.kernel, l.kernel, l.channels, l.features}),
        by_feature({l.features, taps});
    Array<float> ours({batch, size, size, l.features}), theirs(ours.shape);
    input.randomize(1), filter.randomize(2);
    transpose<<<(filter.count + 255) / 256, 256>>>(filter.data, by_feature.data, taps, l.features);
    Kernel conv(samples + "/conv_windows.mlir", "conv_padded",
                {{"arg3", std::to_string(l.stride)}, {"arg4", std::to_string(l.pad())}});
    std::vector<weft_value> arguments = {input.value(), filter.value(), ours.value()};
    double time = microseconds([&] { conv(arguments); });
    double nchw = time_cudnn(dnn, l, CUDNN_TENSOR_NCHW, input.data, by_feature.data, theirs.data);
    double nhwc = time_cudnn(dnn, l, CUDNN_TENSOR_NHWC, input.data, by_feature.data, theirs.data);
    char name[64], note[64];
    std::snprintf(name, sizeof name, "%dx%d %d->%d %dx%d/%d", l.size, l.size, l.channels,
                  l.features, l.kernel, l.kernel, l.stride);
    std::snprintf(note, sizeof note, "NHWC %.1f, NCHW %.1f", nhwc, nchw);
    table.add(name, 2.0 * ours.count * taps, time, std::min(nchw, nhwc),
              relative_error(ours, theirs), 1e-4, note);
}

static void time_convolutions() {
    cudnnHandle_t dnn;
    CHECK(cudnnCreate(&dnn));
    Table table("ResNet-50, batch 32", "cuDNN us", "TFLOP/s", 0.7);
    for (Layer layer : resnet50)
        time_layer(table, dnn, layer);
    cudnnDestroy(dnn);
}

// `call` takes CUB's temporary storage and its size.
template <class Call> static double time_cub(Call call) {
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    Array<char> storage({int64_t(bytes) + 1});
    return microseconds([&] { CHECK(call(storage.data, bytes)); });
}

static std::string sized(const char *name, int n) {
    return name + (", 2^" + std::to_string(int(std::log2(n))));
}

static void time_reductions_of(Table &table, int n) {
    Array<float> x({1, n, 1}), ours({1, 1}), theirs({1, 1});
    Array<int> place({1, 1});
    Array<int64_t> their_place({1});
    x.randomize(1, 0);
    std::vector<weft_value> arguments = {x.value(), ours.value()};
    auto add = [&](const char *file, const char *name, double tolerance, auto call) {
        Kernel kernel(samples + file, name, {});
        double time = microseconds([&] { kernel(arguments); }), peer = time_cub(call);
        bool is_placed = arguments.size() < 3 || place.download()[0] == their_place.download()[0];
        table.add(sized(name, n), 4.0 * n, time, peer, is_placed ? relative_error(ours, theirs) : 1,
                  tolerance);
    };
    add("/reduce.mlir", "sum", 1e-6, [&](void *storage, size_t &bytes) {
        return cub::DeviceReduce::Sum(storage, bytes, x.data, theirs.data, n);
    });
    add("/reduce.mlir", "maximum", 0, [&](void *storage, size_t &bytes) {
        return cub::DeviceReduce::Max(storage, bytes, x.data, theirs.data, n);
    });
    arguments.push_back(place.value());
    add("/reduce_indexed.mlir", "arg_max", 0, [&](void *storage, size_t &bytes) {
        return cub::DeviceReduce::ArgMax(storage, bytes, x.data, theirs.data, their_place.data, n);
    });
}

static void time_row_sums(Table &table, int rows, int n) {
    Array<float> x({rows, n, 1}), ours({rows, 1}), theirs({rows, 1});
    Array<int> starts({rows + 1});
    std::vector<int> offsets;
    for (int row = 0; row <= rows; row++)
        offsets.push_back(row * n);
    CHECK(cudaMemcpy(starts.data, offsets.data(), starts.count * sizeof(int),
                     cudaMemcpyHostToDevice));
    x.randomize(1, 0);
    Kernel sum(samples + "/reduce.mlir", "sum", {});
    std::vector<weft_value> arguments = {x.value(), ours.value()};
    double time = microseconds([&] { sum(arguments); });
    double peer = time_cub([&](void *storage, size_t &bytes) {
        return cub::DeviceSegmentedReduce::Sum(storage, bytes, x.data, theirs.data, rows,
                                               starts.data, starts.data + 1);
    });
    table.add("row sums, " + std::to_string(rows) + "x" + std::to_string(n), 4.0 * x.count, time,
              peer, relative_error(ours, theirs), 1e-6);
}

static void time_reductions() {
    Table table("f32 reductions", "CUB us", "TB/s", 0.95);
    for (int n : {1 << 26, 1 << 28})
        time_reductions_of(table, n);
    time_row_sums(table, 16384, 4096);
}

template <class T> static void time_scan(Table &table, const char *name, int n, bool inclusive) {
    Array<T> x({1, n, 1}), ours(x.shape), theirs(x.shape);
    x.randomize(1, 0);
    Kernel scan(samples + "/scan.mlir", std::is_integral_v<T> ? "integer_scan" : "scan",
                {{"arg2", inclusive ? "1" : "0"}, {"fp", "fast"}});
    std::vector<weft_value> arguments = {x.value(), ours.value()};
    double time = microseconds([&] { scan(arguments); });
    double peer = time_cub([&](void *storage, size_t &bytes) {
        return inclusive ? cub::DeviceScan::InclusiveSum(storage, bytes, x.data, theirs.data, n)
                         : cub::DeviceScan::ExclusiveSum(storage, bytes, x.data, theirs.data, n);
    });
    table.add(sized(name, n), 8.0 * n, time, peer, relative_error(ours, theirs),
              std::is_integral_v<T> ? 0 : 1e-4);
}

static void time_scans() {
    Table table("scans", "CUB us", "TB/s", 0.7);
    for (int n : {1 << 26, 1 << 28}) {
        time_scan<int>(table, "i32 inclusive", n, true);
        time_scan<int>(table, "i32 exclusive", n, false);
        time_scan<float>(table, "f32 inclusive, fast", n, true);
    }
}

int main(int argc, char **argv) {
    if (argc < 2)
        return std::fputs("usage: bench SAMPLES [gemm] [conv] [reduce] [scan]\n", stderr), 2;
    samples = argv[1];
    setenv("NVIDIA_TF32_OVERRIDE", "0", true);
    cudaDeviceProp device;
    if (cudaError_t status = cudaGetDeviceProperties(&device, 0))
        return std::fprintf(stderr, "no NVIDIA GPU: %s\n", cudaGetErrorString(status)), 1;
    std::printf("%s; cuBLAS %zu.%d, cuDNN %zu, CUB %d\n", device.name, size_t{CUBLAS_VER_MAJOR},
                CUBLAS_VER_MINOR, cudnnGetVersion(), CUB_VERSION);
    std::pair<std::string, void (*)()> suites[] = {{"gemm", time_products},
                                                   {"conv", time_convolutions},
                                                   {"reduce", time_reductions},
                                                   {"scan", time_scans}};
    for (auto &[name, run] : suites)
        if (argc == 2 || std::count(argv + 2, argv + argc, name))
            run();
    return !Table::all_correct;
}
