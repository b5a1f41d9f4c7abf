/* Reads an OpenCL device's properties, and decides whether it can be used. */
#include "backends/opencl/device.h"

#include "backends/arithmetic/arithmetic.h"
#include "runtime/base/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Extensions' queries, which not every release of the headers has. */
enum {
    NVIDIA_CAPABILITY_MAJOR = 0x4000,
    NVIDIA_CAPABILITY_MINOR = 0x4001,
    NVIDIA_PCI_BUS = 0x4008,
    NVIDIA_PCI_SLOT = 0x4009,
    NVIDIA_PCI_DOMAIN = 0x400A,
    AMD_TOPOLOGY = 0x4037,
    KHRONOS_PCI_ADDRESS = 0x410F,
};

enum { FIRST_WITH_DP4A = 61 };

static bool ask(cl_device_id id, cl_device_info name, size_t bytes, void *out_value) {
    return trivet_opencl.clGetDeviceInfo(id, name, bytes, out_value, NULL) == CL_SUCCESS;
}

static trivet_status query(cl_platform_id platform, cl_device_id id, cl_uint name, size_t bytes,
                           void *out_value, size_t *out_bytes, trivet_error *error) {
    if (id)
        return TRIVET_OPENCL_CALL(error, clGetDeviceInfo, id, name, bytes, out_value, out_bytes);
    return TRIVET_OPENCL_CALL(error, clGetPlatformInfo, platform, name, bytes, out_value,
                              out_bytes);
}

trivet_status trivet_opencl_read_text(cl_platform_id platform, cl_device_id id, cl_uint name,
                                      char **out_text, trivet_error *error) {
    size_t bytes = 0;
    TRIVET_TRY(query(platform, id, name, 0, NULL, &bytes, error));
    char *text = calloc(bytes + 1, 1);
    if (!text) return trivet_out_of_memory(error);
    const trivet_status status = query(platform, id, name, bytes, text, NULL, error);
    if (status == TRIVET_OK)
        *out_text = text;
    else
        free(text);
    return status;
}

static trivet_status copy_text(cl_device_id id, cl_device_info name, char *target, size_t bytes,
                               trivet_error *error) {
    char *text = NULL;
    TRIVET_TRY(trivet_opencl_read_text(NULL, id, name, &text, error));
    (void)snprintf(target, bytes, "%s", text + strspn(text, " "));
    free(text);
    return TRIVET_OK;
}

/* The text is "OpenCL major.minor", followed by anything that the vendor adds. */
static trivet_status read_version(cl_device_id id, int *out_version, trivet_error *error) {
    char text[32] = "";
    TRIVET_TRY(copy_text(id, CL_DEVICE_VERSION, text, sizeof text, error));
    char *end = NULL;
    const long major = strtol(text + strcspn(text, " "), &end, 10);
    *out_version = (int)(major * 10 + (*end == '.' ? strtol(end + 1, NULL, 10) : 0));
    return TRIVET_OK;
}

static bool has_dp4a(cl_device_id id, const char *extensions) {
    cl_uint major = 0;
    cl_uint minor = 0;
    return strstr(extensions, "cl_nv_compiler_options") &&
           ask(id, NVIDIA_CAPABILITY_MAJOR, sizeof major, &major) &&
           ask(id, NVIDIA_CAPABILITY_MINOR, sizeof minor, &minor) &&
           major * 10 + minor >= FIRST_WITH_DP4A;
}

/* Warnings are off because some compilers print their count on the host's standard error. Khronos's
 * dot product is declared only for OpenCL C 3.0. */
static trivet_status choose_options(cl_device_id id, trivet_opencl_traits *traits,
                                    trivet_error *error) {
    char *extensions = NULL;
    TRIVET_TRY(trivet_opencl_read_text(NULL, id, CL_DEVICE_EXTENSIONS, &extensions, error));
    const char *language = "-cl-std=CL1.2";
    if (has_dp4a(id, extensions))
        language = "-cl-std=CL1.2 -DTRIVET_PTX";
    else if (traits->version >= 30 && strstr(extensions, "cl_khr_integer_dot_product"))
        language = "-cl-std=CL3.0 -DTRIVET_KHRONOS_DOT4";
    else if (strstr(extensions, "cl_arm_integer_dot_product_int8"))
        language = "-cl-std=CL1.2 -DTRIVET_ARM_DOT4";
    (void)snprintf(traits->options, sizeof traits->options, "-w %s", language);
    free(extensions);
    return TRIVET_OK;
}

trivet_status trivet_opencl_read_traits(cl_device_id id, trivet_opencl_traits *out_traits,
                                        trivet_error *error) {
#define FIELD(name, member) \
    { name, sizeof(__typeof__(out_traits->member)), &out_traits->member }
    const struct {
        cl_device_info name;
        size_t bytes;
        void *value;
    } fields[] = {
        FIELD(CL_DEVICE_PLATFORM, platform),
        FIELD(CL_DEVICE_TYPE, type),
        FIELD(CL_DEVICE_VENDOR_ID, vendor),
        FIELD(CL_DEVICE_MAX_COMPUTE_UNITS, units),
        FIELD(CL_DEVICE_MAX_CLOCK_FREQUENCY, clock_mhz),
        FIELD(CL_DEVICE_AVAILABLE, is_available),
        FIELD(CL_DEVICE_COMPILER_AVAILABLE, has_compiler),
        FIELD(CL_DEVICE_ENDIAN_LITTLE, is_little_endian),
        FIELD(CL_DEVICE_HOST_UNIFIED_MEMORY, shares_memory),
        FIELD(CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes),
        FIELD(CL_DEVICE_MAX_MEM_ALLOC_SIZE, allocation_bytes),
        FIELD(CL_DEVICE_LOCAL_MEM_SIZE, local_bytes),
        FIELD(CL_DEVICE_MAX_WORK_GROUP_SIZE, group_threads),
    };
    for (size_t i = 0; i < TRIVET_COUNT(fields); i++)
        TRIVET_TRY(query(NULL, id, fields[i].name, fields[i].bytes, fields[i].value, NULL, error));
    TRIVET_TRY(read_version(id, &out_traits->version, error));
    return choose_options(id, out_traits, error);
}

static void find_pci_address(cl_device_id id, cl_uint vendor, trivet_candidate *candidate) {
    struct {
        cl_uint domain, bus, slot, function;
    } pci = {0};
    struct {
        cl_uint type; /* 1 for PCI Express */
        cl_uchar unused[17], bus, slot, function;
    } amd = {0};
    if (ask(id, KHRONOS_PCI_ADDRESS, sizeof pci, &pci)) {
        trivet_gpu_set_pci_address(candidate, pci.domain, pci.bus, pci.slot);
    } else if (vendor == TRIVET_VENDOR_NVIDIA &&
               ask(id, NVIDIA_PCI_BUS, sizeof pci.bus, &pci.bus) &&
               ask(id, NVIDIA_PCI_SLOT, sizeof pci.slot, &pci.slot)) {
        (void)ask(id, NVIDIA_PCI_DOMAIN, sizeof pci.domain, &pci.domain);
        trivet_gpu_set_pci_address(candidate, pci.domain, pci.bus, pci.slot);
    } else if (vendor == TRIVET_VENDOR_AMD && ask(id, AMD_TOPOLOGY, sizeof amd, &amd) &&
               amd.type == 1) {
        trivet_gpu_set_pci_address(candidate, 0, amd.bus, amd.slot);
    }
}

static const char *find_refusal(const trivet_opencl_traits *traits) {
    if (!traits->is_available) return "its driver says that it is not available";
    if (traits->version < 12) return "its driver is older than OpenCL 1.2";
    if (!traits->has_compiler) return "its driver has no compiler";
    if (!traits->is_little_endian) return "it is big-endian";
    if (traits->group_threads < TRIVET_LANES)
        return "its work-groups are smaller than the 32 threads that a dot product takes";
    return "";
}

/* Vendors count compute units differently, so a card with memory of its own goes first. */
static double merit_of(const trivet_opencl_traits *traits) {
    const double rank = traits->type & CL_DEVICE_TYPE_CPU ? 0 : traits->shares_memory ? 1 : 2;
    return rank * 1e9 + (double)traits->units * traits->clock_mhz;
}

trivet_status trivet_opencl_describe(cl_device_id id, trivet_candidate *out_candidate,
                                     cl_uint *out_vendor, trivet_error *error) {
    trivet_candidate *candidate = out_candidate;
    trivet_opencl_traits traits = {0};
    TRIVET_TRY(trivet_opencl_read_traits(id, &traits, error));
    *candidate = (trivet_candidate){.is_host = (traits.type & CL_DEVICE_TYPE_CPU) != 0,
                                    .merit = merit_of(&traits),
                                    .memory_bytes = traits.memory_bytes,
                                    .compute_units = traits.units,
                                    .handle = (uintptr_t)id};
    trivet_gpu_refuse(candidate, find_refusal(&traits));
    if (!candidate->is_host) find_pci_address(id, traits.vendor, candidate);
    *out_vendor = candidate->is_host ? 0 : traits.vendor;
    TRIVET_TRY(copy_text(id, CL_DEVICE_NAME, candidate->description, sizeof candidate->description,
                         error));
    return copy_text(id, CL_DRIVER_VERSION, candidate->driver, sizeof candidate->driver, error);
}
