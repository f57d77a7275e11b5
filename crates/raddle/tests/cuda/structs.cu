#include "check.cuh"

struct Vector {
    float x, y = 7;
    static constexpr int axes = 2;
    __device__ Vector() : x(0) {}
    __device__ Vector(float x, float y) : x(x), y(y) {}
    __device__ explicit Vector(float both) : Vector(both, both) {}
    __device__ float dot(const Vector &other) const { return x * other.x + y * other.y; }
    __device__ float square() const;
    __device__ Vector operator-() const { return {-x, -y}; }
    __device__ Vector &operator+=(Vector other) { x += other.x, y += other.y; return *this; }
    __device__ float &operator[](int axis) { return axis ? y : x; }
    __device__ static Vector unit() { return Vector(1, 0); }
    friend __device__ Vector operator*(float factor, Vector v) { return Vector(factor * v.x, factor * v.y); }
};
__device__ float Vector::square() const { return dot(*this); }
__device__ Vector operator+(Vector a, const Vector &b) { return a += b; }
__device__ bool operator==(Vector a, Vector b) { return a.x == b.x && a.y == b.y; }

class Fixed {
    int sixteenths;
public:
    __device__ Fixed(float value) : sixteenths(value * 16) {}
    __device__ operator float() const { return sixteenths / 16.0f; }
    __device__ Fixed operator++(int) { Fixed old = *this; sixteenths += 16; return old; }
};
__device__ float rounded(Fixed value) { return value; }

struct Adder {
    int &total;
    mutable int calls;
    __device__ void operator()(int value) const { total += value, calls++; }
};
struct Segment { Vector ends[2]; int width = 3; };
struct Large { int values[100]; };
__device__ __noinline__ Large reversed(Large large) { large.values[0] = large.values[99]; return large; }

extern "C" __global__ void test() {
    Vector v(opaque(3.0f), 4), zero;
    CHECK(v.square() == 25 && zero.x == 0 && zero.y == 7 && Vector::axes == 2 && v.axes == 2);
    CHECK(v + -Vector(1) == Vector(2, 3) && 2 * Vector::unit() == Vector{2, 0} && v.x == 3);
    (v += v)[opaque(1)] -= 1;
    CHECK(v == Vector(6, 7));

    Fixed fixed = 1.53f;
    CHECK(fixed++ == 1.5f && fixed + 1 == 3.5f && rounded(0.1f) == 0.0625f);

    int total = 1;
    const Adder add{total, 0};
    add(2), add(3);
    CHECK(total == 6 && add.calls == 2);

    Segment plain, partial = {{v}};
    CHECK(plain.ends[1].y == 7 && plain.width == 3 && partial.ends[0].x == 6 && partial.ends[1].y == 7);
    Large large = {};
    large.values[99] = opaque(5);
    CHECK(reversed(large).values[0] == 5 && large.values[0] == 0);
    float4 quad = make_float4(1, 2, 3, 4);
    CHECK(quad.w == 4 && alignof(float4) == 16 && sizeof(float3) == 12 && dim3(2).y == 1);
}
