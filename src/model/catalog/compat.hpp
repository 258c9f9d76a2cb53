#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "model/catalog/dotted_version.hpp"
#include "model/catalog/gpu_code.hpp"
#include "util/error.hpp"
#include "util/file.hpp"
#include "util/text.hpp"

namespace ingot::inline model {

/// The fields that all rows share. An empty version, range or list means unknown, or no limit.
struct TableRow {
    std::string source;
    /// The TOML keys whose values no source confirms, such as "first-driver". A finding that rests
    /// on one is only a warning.
    Strings unconfirmed;

    [[nodiscard]] bool confirmed(std::string_view key) const;
};

/// A GPU model, or all the GPUs of a compute capability. A model inherits the values of its
/// capability, unless its own row overrides them.
struct GpuRow : TableRow {
    enum class Modules { proprietary, either, open };

    /// "H100"; empty for a capability.
    std::string model;
    std::string architecture;  ///< "Hopper"
    DottedVersion capability;
    /// The first driver branch that supports it, and the last if NVIDIA has dropped it.
    DottedVersion first_driver;
    DottedVersion last_driver;
    Modules modules = Modules::either;
    /// Only data-center GPUs have forward compatibility. False in a capability's row.
    bool data_center = false;
    /// Whether some boards with it have NVSwitches, and so need a fabric manager.
    bool nvswitch = false;
    /// Whether those boards need `nvlsm` too.
    bool nvlsm = false;

    /// Whether the name that a GPU was given leaves it open that it is on an NVSwitch board.
    [[nodiscard]] bool may_have_switches(const std::string& given_name) const {
        return nvswitch && !glob_match("*@(pcie|pci-e|nvl)*", to_lower(given_name));
    }
};

/// A driver branch.
struct DriverRow : TableRow {
    DottedVersion version;  ///< 535
    /// The newest CUDA that it fully supports, including PTX.
    DottedVersion cuda;
    /// Which kernel modules it has.
    GpuRow::Modules modules = GpuRow::Modules::either;
    /// Whether its open modules drive GeForce and workstation cards only after an opt-in.
    bool open_needs_opt_in = false;
};

struct CudaRow : TableRow {
    DottedVersion version;  ///< 12.4
    /// The driver that shipped with its first release, which is the oldest that compiles its PTX.
    DottedVersion driver;
    /// The oldest driver that runs its SASS, through minor-version compatibility; empty before CUDA
    /// 11.
    DottedVersion minor_driver;
    /// The branches that its `cuda-compat` package serves; empty if unknown.
    std::vector<DottedVersion> forward_drivers;
    /// The compute capabilities that its nvcc compiles for, in ascending order.
    std::vector<DottedVersion> capabilities;
    /// The newest host compilers that nvcc accepts, as prefixes: 4.9, 12.
    DottedVersion gcc;
    DottedVersion clang;
    /// What follows ".so.", by library: {"cudart", "11.0"}, {"cublas", "11"}.
    std::map<std::string, std::string> sonames;
    /// The packages of NVIDIA's repository that a framework's wheel needs. "{cuda}" stands for a
    /// version such as 11-8.
    Strings packages;
};

/// A range of releases of cuDNN, NCCL or TensorRT.
struct LibraryRow : TableRow {
    VersionRange versions;
    /// The CUDA releases that it has builds for.
    VersionRange cuda;
    VersionRange capabilities;
    /// For TensorRT, the cuDNN that it was built with.
    DottedVersion cudnn;
};

/// One of TensorFlow's minor releases.
struct TensorflowRow : TableRow {
    DottedVersion version;  ///< 2.16
    /// The release that was tested, or else the first: 2.16.1.
    DottedVersion release;
    /// Whether python, compiler, bazel, cudnn and cuda are a published tested configuration.
    bool tested = false;
    /// Each minor version: 2.7, 3.3, 3.4.
    std::vector<DottedVersion> python;
    /// "gcc" or "clang", and its version.
    std::string compiler;
    DottedVersion compiler_version;
    DottedVersion bazel;
    /// The Bazel versions that `configure` accepts.
    VersionRange bazel_range;
    /// The versions in the tested build and the wheel. cuDNN may be only a major version, such as
    /// 7.
    DottedVersion cudnn;
    DottedVersion cuda;
    /// The oldest cuDNN that the wheel loads: `cudnn`, unless it is known to need a newer one.
    DottedVersion wheel_cudnn;
    /// The GPU code in the wheel. `confirmed` knows it by the keys `sass` and `ptx`.
    std::vector<GpuCode> code;
    /// The projects on PyPI whose wheel uses the GPU, the usual one first.
    Strings gpu_projects;
    /// Whether it has the extra `and-cuda`.
    bool and_cuda = false;
    /// Why that extra fails in `release` itself; empty if it works.
    std::string and_cuda_fault;
    /// Whether Bazel downloads CUDA and cuDNN for a source build, and whether it downloads clang.
    bool hermetic_cuda = false;
    bool hermetic_clang = false;
    /// Whether it can use TensorRT.
    bool tensorrt = false;
    /// Whether PyPI has its GPU wheel.
    bool pypi = true;
    /// Whether `and-cuda` takes the newest cuDNN of the major, rather than `cudnn` itself.
    bool cudnn_floats = false;
    /// A date on which PyPI had working versions of its requirements; empty if the current ones
    /// work.
    std::string as_of;
    /// Upper bounds that its wheel needs but does not state, such as "numpy<2.6".
    Strings bounds;
};

/// One CUDA build of a minor release of PyTorch, or one CUDA extra of a range of JAX's.
struct BuildRow : TableRow {
    /// For PyTorch, both ends are the same: 2.4.
    VersionRange versions;
    VersionRange python;
    /// For JAX, the oldest that it runs with: 12.1 for the extra `cuda12`.
    DottedVersion cuda;
    /// The oldest cuDNN that it runs with, where the system may supply it.
    DottedVersion cudnn;
    /// Whether PyPI has this build.
    bool pypi = false;
    /// For PyTorch, from the keys `sass` and `ptx`.
    std::vector<GpuCode> code;
    /// For JAX, which compiles as it runs.
    VersionRange capabilities;
    DottedVersion driver;
};

/// What a base release provides. `ingot init` chooses from these.
struct BaseRow : TableRow {
    std::string name;  ///< "debian:12"
    /// Its `python3` and its `gcc`.
    DottedVersion python;
    DottedVersion gcc;
    /// Its own CUDA toolkit, and those in NVIDIA's repository for it.
    DottedVersion cuda;
    VersionRange nvidia_cuda;
    /// The packages of its kernel and headers.
    Strings kernel;
    /// The lowest is preferred.
    std::int64_t rank = 0;
};

/// One way to install a driver. "{branch}" in a package stands for the branch.
struct DriverPackagesRow : TableRow {
    Strings bases;
    std::vector<DottedVersion> branches;
    /// The repository that has them; empty for the base's own.
    std::string preset;
    /// The common packages, and then those for each kind of kernel module. A list is empty if that
    /// kind isn't offered.
    Strings packages;
    Strings proprietary;
    Strings open;
    Strings fabric_manager;
    Strings nvlsm;
};

/// Every list is in ascending order of version. A lookup gives null for what has no row.
struct Tables {
    /// One for each capability, and one for each model.
    std::vector<GpuRow> capabilities;
    std::vector<GpuRow> models;
    /// Globs for the words around a model's name that don't change what it is.
    Strings qualifiers;
    std::vector<DriverRow> drivers;
    std::vector<CudaRow> cuda;
    std::vector<LibraryRow> cudnn;
    std::vector<LibraryRow> nccl;
    std::vector<LibraryRow> tensorrt;
    std::vector<TensorflowRow> tensorflow;
    std::vector<BuildRow> torch;
    std::vector<BuildRow> jax;
    /// By rank.
    std::vector<BaseRow> bases;
    std::vector<DriverPackagesRow> driver_packages;

    /// Finds a GPU by its model name, as people or nvidia-smi write it, or by its compute
    /// capability ("9.0", "sm_90"). Throws an InputError at `origin` that suggests what was meant.
    [[nodiscard]] const GpuRow& gpu(std::string_view name, const Origin& origin = {}) const;

    /// These take a version of any length: 535.54.03, 12.4.1, 2.16.2.
    [[nodiscard]] const DriverRow* find_driver(const DottedVersion& version) const;
    [[nodiscard]] const CudaRow* find_cuda(const DottedVersion& version) const;
    [[nodiscard]] const TensorflowRow* find_tensorflow(const DottedVersion& version) const;
};

/// The row of `cudnn`, `nccl` or `tensorrt` that holds a version.
const LibraryRow* find_library(const std::vector<LibraryRow>& rows, const DottedVersion& version);

/// The rows of `torch` or `jax` that hold a version, by ascending CUDA.
std::vector<const BuildRow*> find_builds(const std::vector<BuildRow>& rows,
                                         const DottedVersion& version);

/// Reads what `VersionRange::text` writes.
VersionRange parse_version_range(const std::string& text, const Origin& origin);

/// Read on first use.
const Tables& builtin_tables();

/// The built-in tables, with users' files merged over them in order. Throws an InputError with the
/// file and line of a bad row.
Tables load_tables(const std::vector<fs::path>& files = {});

struct Manifest;

/// Loads the files that the manifest's `tables` key names. The definition is in
/// manifest/decode.cpp.
Tables tables_of(const Manifest& manifest);

/// The compute capability, such as "9.0", of a GPU that the built-in tables know. Throws as
/// `Tables::gpu` does.
std::string gpu_capability(std::string_view gpu, const Origin& origin);

/// A key that is the same for every spelling of a model: "RTX4090" for "rtx 4090".
std::string model_key(std::string_view model);

}  // namespace ingot::inline model
