# nvcc names symbols after its temporary files, whose names hold a process id unless they are kept.
genrule(
    name = "object",
    srcs = ["saxpy.cu"],
    outs = ["saxpy.o"],
    cmd = "nvcc -arch=sm_80 -O2 -Xcompiler -fPIC --keep --keep-dir $(@D) -c $< -o $@",
)

genrule(
    name = "library",
    srcs = ["saxpy.o"],
    outs = ["libsaxpy.so"],
    cmd = "g++ -shared -s $< -lcudart_static -o $@",
)

genrule(
    name = "wheel",
    srcs = [
        "libsaxpy.so",
        "saxpy.py",
    ],
    outs = ["saxpy-1.0-py3-none-linux_x86_64.whl"],
    cmd = "python3 $(location make_wheel.py) $@ $(SRCS)",
    tools = ["make_wheel.py"],
)
