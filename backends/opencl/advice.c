/* Says what to install for a GPU that has no OpenCL driver. */
#include "backends/opencl/device.h"

#include "runtime/os/platform.h"

const char *trivet_opencl_driver_advice(const char *root, unsigned vendor) {
    if (!trivet_has_pci_display(root, vendor)) return NULL;
    switch (vendor) {
    case TRIVET_VENDOR_INTEL:
        return "an Intel GPU has no OpenCL driver that this user can reach; install Intel's "
               "compute runtime (intel-opencl-icd on Debian and Ubuntu) and join the render group";
    case TRIVET_VENDOR_AMD:
        return "an AMD GPU has no OpenCL driver that this user can reach; install ROCm's OpenCL "
               "runtime (rocm-opencl-icd) or Mesa's (mesa-opencl-icd, with "
               "RUSTICL_ENABLE=radeonsi) and join the render group";
    case TRIVET_VENDOR_NVIDIA:
        return "an NVIDIA GPU has no OpenCL driver; install the one that matches its driver "
               "(nvidia-opencl-icd on Debian), which in a container also needs "
               "/etc/OpenCL/vendors/nvidia.icd";
    default:
        return NULL;
    }
}
