// Each file has a kernel `test` for one thread. It prints the checks that fail, and so passes by printing nothing.

#include <cuda_runtime.h>
#include <stdio.h>

#define CHECK(...) ((__VA_ARGS__) ? (void)0 : (void)printf("line %d: %s\n", __LINE__, #__VA_ARGS__))

template <class A, class B> struct Same { static constexpr bool value = false; };
template <class A> struct Same<A, A> { static constexpr bool value = true; };

// A value that no compiler can know.
template <class T> __device__ T opaque(T value) { volatile T held = value; return held; }
