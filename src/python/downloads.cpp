#include "python/downloads.hpp"

namespace ingot {

std::vector<Download> wheel_downloads(const std::vector<const LockedWheel*>& /*wheels*/,
                                      const PythonSpec& /*python*/, const LockedImage& /*image*/,
                                      const Settings& /*settings*/, Fetcher& /*fetcher*/,
                                      Store& /*store*/) {
    throw WorkError("Python packages cannot be fetched yet");
}

}  // namespace ingot
