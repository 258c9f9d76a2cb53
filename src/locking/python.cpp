#include "locking/python.hpp"

namespace ingot {

void lock_python(const Manifest& /*manifest*/, const LockedImage* /*previous*/,
                 const Update& /*update*/, Locker& /*locker*/, LockedImage& /*image*/) {
    throw WorkError("Python packages cannot be locked yet");
}

}  // namespace ingot
