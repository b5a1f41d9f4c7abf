/* Lists the CUDA cards, with a reason for each that cannot be used. */
#include "backends/cuda/device.h"

#include "runtime/base/support.h"

#include <stdio.h>

enum { LEAST_CAPABILITY = 75 };

typedef struct versions {
    int driver; /* 1000 * major + 10 * minor */
    int nvrtc_major, nvrtc_minor;
    trivet_error nvrtc; /* its status says whether the compiler can be used */
} versions;

trivet_status trivet_cuda_read_card(CUdevice device, trivet_cuda_card *out_card,
                                    trivet_error *error) {
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } fields[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &out_card->major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &out_card->minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &out_card->units},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &out_card->clock_khz},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out_card->block_threads},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &out_card->static_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &out_card->block_shared_bytes},
        {CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID, &out_card->pci_domain},
        {CU_DEVICE_ATTRIBUTE_PCI_BUS_ID, &out_card->pci_bus},
        {CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID, &out_card->pci_slot},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, &out_card->is_integrated},
        {CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED, &out_card->can_register},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, &out_card->compute_mode},
    };
    for (size_t i = 0; i < TRIVET_COUNT(fields); i++)
        TRIVET_TRY(TRIVET_CUDA_CALL(error, cuDeviceGetAttribute, fields[i].value,
                                    fields[i].attribute, device));
    return TRIVET_OK;
}

static trivet_status unavailable(const char *reason, trivet_error *error) {
    return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE, "%s", reason);
}

static trivet_status start_driver(int *out_version, int *out_count, trivet_error *error) {
    trivet_error cause;
    if (trivet_cuda_load_driver(&cause) != TRIVET_OK)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                           "%s; an NVIDIA GPU needs NVIDIA's driver", cause.message);
    const CUresult result = trivet_cuda.cuInit(0);
    if (result == CUDA_ERROR_STUB_LIBRARY)
        return unavailable(
            "the CUDA library that was found is the toolkit's stub; install NVIDIA's "
            "driver, and keep the stubs folder off the library path",
            error);
    if (result != CUDA_ERROR_NO_DEVICE &&
        (trivet_cuda_check(result, "cuInit", &cause) != TRIVET_OK ||
         TRIVET_CUDA_CALL(&cause, cuDriverGetVersion, out_version) != TRIVET_OK ||
         TRIVET_CUDA_CALL(&cause, cuDeviceGetCount, out_count) != TRIVET_OK))
        return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", cause.message);
    if (*out_count > 0) return TRIVET_OK;
    return unavailable("NVIDIA's driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all",
                       error);
}

/* A cubin runs on any driver of its compiler's major version, or a later one. */
static void check_nvrtc(versions *found) {
    trivet_error *outcome = &found->nvrtc;
    const int driver_major = found->driver / 1000;
    outcome->status = TRIVET_OK;
    if (trivet_cuda_load_nvrtc(driver_major, outcome) != TRIVET_OK)
        trivet_error_set(outcome, TRIVET_ERROR_UNAVAILABLE,
                         "%s; install NVRTC, the run-time compiler of the CUDA %d toolkit",
                         outcome->message, driver_major);
    else if (trivet_cuda.nvrtcVersion(&found->nvrtc_major, &found->nvrtc_minor) != NVRTC_SUCCESS)
        trivet_error_set(outcome, TRIVET_ERROR_DEVICE, "NVRTC does not give its version");
    else if (found->nvrtc_major > driver_major)
        trivet_error_set(outcome, TRIVET_ERROR_UNAVAILABLE,
                         "NVRTC %d is newer than the driver, which runs CUDA %d; update the driver "
                         "or install NVRTC %d",
                         found->nvrtc_major, driver_major, driver_major);
}

static trivet_status check_card(const trivet_cuda_card *card, const versions *found,
                                trivet_error *error) {
    if (card->major * 10 + card->minor < LEAST_CAPABILITY)
        return TRIVET_FAIL(error, TRIVET_ERROR_UNAVAILABLE,
                           "compute capability %d.%d is under the 7.5 that the CUDA backend needs; "
                           "the card is left to OpenCL",
                           card->major, card->minor);
    if (card->compute_mode == CU_COMPUTEMODE_PROHIBITED)
        return unavailable("the card's compute mode prohibits its use", error);
    if (!card->can_register) return unavailable("the driver cannot page-lock host memory", error);
    if (found->nvrtc.status != TRIVET_OK)
        return TRIVET_FAIL(error, found->nvrtc.status, "%s", found->nvrtc.message);
    int architecture = 0;
    return trivet_cuda_choose_architecture(card, &architecture, error);
}

static void name_versions(const versions *found, trivet_candidate *candidate) {
    char nvrtc[48] = "";
    if (found->nvrtc_major)
        (void)snprintf(nvrtc, sizeof nvrtc, ", NVRTC %d.%d", found->nvrtc_major,
                       found->nvrtc_minor);
    (void)snprintf(candidate->driver, sizeof candidate->driver, "CUDA %d.%d%s",
                   found->driver / 1000, found->driver % 1000 / 10, nvrtc);
}

static trivet_status describe(int ordinal, const versions *found, trivet_candidate *candidate,
                              trivet_error *error) {
    CUdevice device = 0;
    trivet_cuda_card card;
    size_t memory_bytes = 0;
    TRIVET_TRY(TRIVET_CUDA_CALL(error, cuDeviceGet, &device, ordinal));
    TRIVET_TRY(TRIVET_CUDA_CALL(error, cuDeviceGetName, candidate->description,
                                (int)sizeof candidate->description - 1, device));
    TRIVET_TRY(TRIVET_CUDA_CALL(error, cuDeviceTotalMem_v2, &memory_bytes, device));
    TRIVET_TRY(trivet_cuda_read_card(device, &card, error));
    name_versions(found, candidate);
    trivet_gpu_set_pci_address(candidate, (unsigned)card.pci_domain, (unsigned)card.pci_bus,
                               (unsigned)card.pci_slot);
    candidate->merit = (double)card.units * card.clock_khz;
    candidate->memory_bytes = memory_bytes;
    candidate->compute_units = (size_t)card.units;
    candidate->handle = (uintptr_t)device;
    return check_card(&card, found, error);
}

trivet_status trivet_cuda_discover(const trivet_services *services, bool named,
                                   trivet_candidate out_candidates[TRIVET_MAX_BACKEND_DEVICES],
                                   size_t *out_count, trivet_error *error) {
    (void)services;
    (void)named;
    versions found = {0};
    int count = 0;
    TRIVET_TRY(start_driver(&found.driver, &count, error));
    check_nvrtc(&found);
    *out_count = trivet_min((size_t)count, TRIVET_MAX_BACKEND_DEVICES);
    size_t unread = 0;
    for (size_t i = 0; i < *out_count; i++) {
        trivet_candidate *candidate = &out_candidates[i];
        trivet_error refusal;
        *candidate = (trivet_candidate){0};
        const trivet_status status = describe((int)i, &found, candidate, &refusal);
        if (status != TRIVET_OK) trivet_gpu_refuse(candidate, refusal.message);
        unread += status != TRIVET_OK && status != TRIVET_ERROR_UNAVAILABLE;
    }
    /* A refusal is final, and a failure is retried. One broken card must not hide the others. */
    if (unread < *out_count) return TRIVET_OK;
    return TRIVET_FAIL(error, TRIVET_ERROR_DEVICE, "%s", out_candidates->refusal);
}
