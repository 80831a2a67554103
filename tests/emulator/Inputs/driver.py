"""Just enough of CUDA's driver API to launch a kernel on arrays."""

import ctypes as c

cuda = c.CDLL("libcuda.so.1")


class DriverError(Exception):
    pass


def call(name, *arguments):
    if error := getattr(cuda, name)(*arguments):
        text = c.c_char_p()
        cuda.cuGetErrorName(error, c.byref(text))
        raise DriverError(f"{name}: {text.value.decode()}")


def start():
    context = c.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", c.byref(context), 0)
    call("cuCtxSetCurrent", context)


def restart():
    call("cuDevicePrimaryCtxRelease_v2", 0)
    start()


def load(ptx):
    module = c.c_void_p()
    call("cuModuleLoadData", c.byref(module), ptx.encode())
    return module


def allocate(size):
    address = c.c_uint64()
    call("cuMemAlloc_v2", c.byref(address), c.c_size_t(size))
    return address


def host_range(array):
    return c.c_void_p(array.ctypes.data), c.c_size_t(array.nbytes)


def launch(module, name, grid, block, *arguments, shared=0):
    """NumPy arrays are copied there and back. Anything else is a ctypes value."""
    kernel = c.c_void_p()
    call("cuModuleGetFunction", c.byref(kernel), module, name.encode())
    values = [allocate(a.nbytes) if hasattr(a, "nbytes") else a for a in arguments]
    arrays = [(a, value) for a, value in zip(arguments, values, strict=True) if a is not value]
    for array, address in arrays:
        call("cuMemcpyHtoD_v2", address, *host_range(array))
    table = (c.c_void_p * len(values))(*map(c.addressof, values))
    call("cuLaunchKernel", kernel, grid, 1, 1, block, 1, 1, shared, None, table, None)
    for array, address in arrays:
        start, size = host_range(array)
        call("cuMemcpyDtoH_v2", start, address, size)
        call("cuMemFree_v2", address)
