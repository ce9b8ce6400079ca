// What the driver's stand-in takes over beside the Driver API. libtilecheck.so must not, as it also serves programs that
// use a real GPU.
        .text

// The C library's start-up code in every executable and shared library calls this function if there is one, before any
// of that file's constructors. It is meant for a profiler.
        .globl __gmon_start__
        .type __gmon_start__, @function
__gmon_start__:
        jmp tilecheckRedirect@PLT

        .globl nvrtcGetCUBIN
        .type nvrtcGetCUBIN, @function
nvrtcGetCUBIN:
        jmp tilecheckGetCubin@PLT

        .section .note.GNU-stack, "", @progbits
