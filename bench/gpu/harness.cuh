// bench/gpu/harness.cuh: device arrays, weft's kernels, timing, and the table of results.
#pragma once

#include <weft.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <utility>
#include <vector>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (int status = (call)) {                                                                 \
            std::fprintf(stderr, "%s:%d: %s failed with %d\n", __FILE__, __LINE__, #call, status); \
            std::exit(1);                                                                          \
        }                                                                                          \
    } while (0)

// Floats are spread over [low, 1), and integers over 0 to 255.
template <class T> __global__ void fill_random(T *data, size_t count, size_t seed, float low) {
    size_t i = blockIdx.x * size_t{blockDim.x} + threadIdx.x,
           bits = (i + seed) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb >> 40;
    if (i < count)
        data[i] = std::is_integral_v<T> ? T(bits % 256) : T(low + (1 - low) * bits * 0x1p-24f);
}

// It starts full of NaN, or of -1, so that an element that nothing writes is noticed.
template <class T> struct Array {
    std::vector<int64_t> shape;
    size_t count = 1;
    T *data;

    explicit Array(std::vector<int64_t> extents) : shape(std::move(extents)) {
        for (int64_t extent : shape)
            count *= extent;
        CHECK(cudaMalloc(&data, count * sizeof(T)));
        CHECK(cudaMemset(data, 0xff, count * sizeof(T)));
    }
    Array(const Array &) = delete;
    ~Array() { cudaFree(data); }

    void randomize(size_t seed, float low = -1) {
        fill_random<<<(count + 255) / 256, 256>>>(data, count, seed << 40, low);
        CHECK(cudaDeviceSynchronize());
    }
    std::vector<T> download() const {
        std::vector<T> host(count);
        CHECK(cudaMemcpy(host.data(), data, count * sizeof(T), cudaMemcpyDeviceToHost));
        return host;
    }
    weft_value value() const {
        weft_type type = std::is_integral_v<T> ? WEFT_I32 : WEFT_F32;
        weft_value buffer = weft_buffer(data, type, int(shape.size()), shape.data());
        buffer.flags |= WEFT_ON_CUDA;
        return buffer;
    }
};

// The norm of the difference over the norm of the reference.
template <class T> double relative_error(const Array<T> &result, const Array<T> &reference) {
    std::vector<T> x = result.download(), y = reference.download();
    double difference = 0, size = 0;
    for (size_t i = 0; i < x.size(); i++) {
        difference += (double(x[i]) - y[i]) * (double(x[i]) - y[i]);
        size += double(y[i]) * y[i];
    }
    return std::sqrt(difference / size);
}

using Settings = std::vector<std::pair<std::string, std::string>>;

// One function of a sample, compiled for CUDA when it is first called. Names that start with "arg"
// bind scalars, and the others are options.
class Kernel {
    weft_module *module = nullptr;
    weft_function *function = nullptr;
    weft_error *error = nullptr;

    void check(weft_status status) {
        if (status) {
            std::fputs(weft_error_text(error), stderr);
            std::exit(1);
        }
    }

  public:
    Kernel(const std::string &path, const char *name, Settings settings) {
        weft_options *options = weft_options_create();
        settings.insert(settings.begin(), {{"device", "cuda"}, {"specialize", "shapes"}});
        for (auto &[key, value] : settings)
            check((key.rfind("arg", 0) ? weft_options_set : weft_options_define)(
                options, key.c_str(), value.c_str(), &error));
        check(weft_load_file(path.c_str(), options, &module, &error));
        weft_options_free(options);
        check(weft_find(module, name, &function, &error));
    }
    Kernel(const Kernel &) = delete;
    ~Kernel() { weft_module_free(module); }

    void operator()(const std::vector<weft_value> &arguments) {
        check(weft_call(function, arguments.data(), int(arguments.size()), nullptr, &error));
    }
};

// A call to weft waits for the device, so each side is timed by the host's clock from its call
// until the device is idle. The median, in microseconds.
template <class Work> double microseconds(Work work) {
    const int warm_ups = 5, runs = 41;
    std::vector<double> times;
    for (int i = 0; i < warm_ups + runs; i++) {
        auto start = std::chrono::steady_clock::now();
        work();
        CHECK(cudaStreamSynchronize(nullptr));
        std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
        if (i >= warm_ups)
            times.push_back(time.count());
    }
    std::sort(times.begin(), times.end());
    return times[runs / 2];
}

// Rows that are judged together, by the geometric mean of the peer's time over weft's.
class Table {
    const char *title, *unit;
    double target, sum_of_logs = 0;
    int rows = 0;

  public:
    static inline bool all_correct = true;

    Table(const char *title, const char *peer, const char *unit, double target)
        : title(title), unit(unit), target(target) {
        std::printf("\n%-30s %9s %9s %8s %6s %8s\n", title, "weft us", peer, unit, "ratio",
                    "error");
    }
    ~Table() {
        std::printf("%s: %.2fx, target %.2fx\n", title, std::exp(sum_of_logs / rows), target);
    }

    // `work` is in operations or bytes.
    void add(const std::string &name, double work, double ours, double theirs, double error,
             double tolerance, const std::string &note = "") {
        bool is_correct = error <= tolerance;
        all_correct &= is_correct;
        sum_of_logs += std::log(theirs / ours);
        rows++;
        std::printf("%-30s %9.1f %9.1f %8.2f %6.2f %8.1e %s%s\n", name.c_str(), ours, theirs,
                    work / ours * 1e-6, theirs / ours, error, note.c_str(),
                    is_correct ? "" : " WRONG");
        std::fflush(stdout);
    }
};
