/* OpenCL 1.2, through the ICD loader, opened at run time. */
#ifndef TRIVET_BACKENDS_OPENCL_API_H
#define TRIVET_BACKENDS_OPENCL_API_H

#include <trivet/status.h>

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define TRIVET_OPENCL_FUNCTIONS(X) \
    X(clGetPlatformIDs)            \
    X(clGetPlatformInfo)           \
    X(clGetDeviceIDs)              \
    X(clGetDeviceInfo)             \
    X(clCreateContext)             \
    X(clReleaseContext)            \
    X(clCreateCommandQueue)        \
    X(clReleaseCommandQueue)       \
    X(clCreateBuffer)              \
    X(clReleaseMemObject)          \
    X(clCreateProgramWithSource)   \
    X(clCreateProgramWithBinary)   \
    X(clBuildProgram)              \
    X(clGetProgramInfo)            \
    X(clGetProgramBuildInfo)       \
    X(clReleaseProgram)            \
    X(clCreateKernel)              \
    X(clGetKernelWorkGroupInfo)    \
    X(clSetKernelArg)              \
    X(clReleaseKernel)             \
    X(clEnqueueWriteBuffer)        \
    X(clEnqueueReadBuffer)         \
    X(clEnqueueCopyBuffer)         \
    X(clEnqueueNDRangeKernel)      \
    X(clGetEventInfo)              \
    X(clWaitForEvents)             \
    X(clReleaseEvent)              \
    X(clFlush)                     \
    X(clFinish)

#define TRIVET_OPENCL_POINTER(name) __typeof__(name) *(name);
typedef struct trivet_opencl_api {
    TRIVET_OPENCL_FUNCTIONS(TRIVET_OPENCL_POINTER)
} trivet_opencl_api;

/* Filled by the first load that succeeds, and never changed. */
extern trivet_opencl_api trivet_opencl;
trivet_status trivet_opencl_load(trivet_error *error);

/* Turns a result into a status, and a message about `action`. */
trivet_status trivet_opencl_check(cl_int result, const char *action, trivet_error *error);

#define TRIVET_OPENCL_CALL(error, function, ...) \
    trivet_opencl_check(trivet_opencl.function(__VA_ARGS__), #function, error)

#endif
