#include "check.cuh"

template <class T> __device__ int which(T) { return 1; }
template <class T> __device__ int which(T *) { return 2; }
template <> __device__ int which<char>(char) { return 3; }
__device__ int which(long) { return 4; }
template <class T, int N> __device__ int length(const T (&)[N]) { return N; }
template <class To, class From> __device__ To convert(From value) { return value; }

template <int N> struct Fibonacci { static const int value = Fibonacci<N - 1>::value + Fibonacci<N - 2>::value; };
template <> struct Fibonacci<1> { static const int value = 1; };
template <> struct Fibonacci<0> { enum { value }; };

template <class T, int N = 2> struct Array {
    using Element = T;
    T items[N];
    __device__ T &operator[](int index) { return items[index]; }
    __device__ T sum() const;
    template <class F> __device__ Array map(F f) const {
        Array result;
#pragma unroll
        for (int i = 0; i < N; i++) result[i] = f(items[i]);
        return result;
    }
    __device__ void never_instantiated() { T::absent(); }
};
template <class U, int M> __device__ U Array<U, M>::sum() const {
    U total = 0;
    for (Element *item = (U *)items; item < items + M; item++) total += *item;
    return total;
}
template <class T, int N> __device__ T last(Array<T, N> &array) { return array[N - 1]; }
template <class T> using Triple = Array<T, 3>;
template <class T> constexpr T half = T(1) / 2;
struct Twice { template <class T> __device__ T operator()(T value) const { return 2 * value; } };

template <class T> struct Bounds { T most; __device__ Bounds(T most); __device__ static T least(); };
template <class T> __device__ Bounds<T>::Bounds(T most) : most(most) {}
template <class T> __device__ T Bounds<T>::least() { return 0; }
template <> __device__ float Bounds<float>::least() { return -1; }

template <bool, class T = void> struct Only {};
template <class T> struct Only<true, T> { typedef T type; };
template <class T> __device__ typename Only<(sizeof(T) > 4), int>::type width(T) { return 8; }
template <class T> __device__ typename Only<sizeof(T) <= 4, int>::type width(T) { return 4; }

template <class T> __device__ int depth(T value) {
    if constexpr (Same<T, int>::value) return 0;
    else return 1 + depth(*value);
}

extern "C" __global__ void test() {
    int number = 0, *pointer = &number, five[5];
    CHECK(which(1) == 1 && which(pointer) == 2 && which('a') == 3 && which(1L) == 4 && which<>(1L) == 1);
    CHECK(length(five) == 5 && convert<int>(2.5) == 2 && Fibonacci<20>::value == 6765);
    Triple<float> triple = {{1, 2, opaque(3.0f)}};
    Array<Array<int>> square = {1, 2, 3, 4};
    CHECK(last(triple) == 3 && triple.map(Twice()).sum() == 12 && last(square[1]) == 4);
    CHECK(Same<Triple<char>::Element, char>::value && half<float> == 0.5f && half<int> == 0);
    CHECK(width(1.0) == 8 && width('a') == 4 && depth(&pointer) == 2);
    CHECK(Bounds<int>(3).most == 3 && Bounds<int>::least() == 0 && Bounds<float>::least() == -1);
}
