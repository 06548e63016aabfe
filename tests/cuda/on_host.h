// Just enough of CUDA and of CuPy's headers to run a transpiled kernel on the host.
// Every index is checked against its array's shape.
#include <math.h>
#include <stddef.h>
#include <stdlib.h>
#include <initializer_list>
#include <tuple>
#include <type_traits>

#define __device__
#define __global__
#define __host__
#define __forceinline__ inline
namespace STD = std;

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

template <class A, class B> std::common_type_t<A, B> min(A a, B b) { return b < a ? b : a; }
template <class A, class B> std::common_type_t<A, B> max(A a, B b) { return a < b ? b : a; }
static float __fmaf_rn(float a, float b, float c) { return fmaf(a, b, c); }
static int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
static int __float_as_int(float x) { int bits; __builtin_memcpy(&bits, &x, 4); return bits; }
static float __int_as_float(int bits) { float x; __builtin_memcpy(&x, &bits, 4); return x; }

template <class A, class B> std::common_type_t<A, B> _floor_divide(A x, B y) {
  if constexpr (std::is_floating_point_v<A>) return floor(x / y);
  else return y == 0 ? 0 : x / y - (x % y != 0 && (x < 0) != (y < 0));
}

struct OutOfBounds {};
template <int N> struct Dim {};

template <class T, int N, bool Contiguous, bool Small> struct CArray {
  static_assert(Contiguous, "lanes take contiguous arrays only");
  T* data;
  long long shape[N];

  template <class... I> long long offset(I... indices) const {
    long long flat = 0, axis = 0;
    for (long long index : {(long long)indices...}) {
      if (index < 0 || index >= shape[axis]) throw OutOfBounds();
      flat = flat * shape[axis++] + index;
    }
    while (axis < N) flat *= shape[axis++];
    return flat;
  }
  template <class Tuple> long long offset_of(Tuple indices) const {
    return std::apply([this](auto... each) { return offset(each...); }, indices);
  }
  template <size_t... A> auto shape_of(std::index_sequence<A...>) const {
    return std::make_tuple(shape[A]...);
  }

  auto get_shape() const { return shape_of(std::make_index_sequence<N>()); }
  T& operator[](long long index) const { return data[offset(index)]; }
  template <class Tuple> T& _indexing(Tuple indices) const { return data[offset_of(indices)]; }
  template <class Tuple, int Used> auto _slicing(Tuple indices, Dim<Used>) const {
    CArray<T, N - Used, true, true> part;
    part.data = data + offset_of(indices);
    for (int axis = Used; axis < N; ++axis) part.shape[axis - Used] = shape[axis];
    return part;
  }
  auto _slicing(long long index) const { return _slicing(std::make_tuple(index), Dim<1>()); }
};

template <class... P, size_t... I>
void call(void (*kernel)(P...), void** arguments, std::index_sequence<I...>) {
  kernel(*(P*)arguments[I]...);
}

// Threads run last first, so that a lane which leans on an earlier one is found out.
template <class... P>
bool run_threads(void (*kernel)(P...), unsigned blocks, unsigned threads, void** arguments) {
  blockDim.x = threads;
  try {
    for (blockIdx.x = blocks; blockIdx.x-- > 0;)
      for (threadIdx.x = threads; threadIdx.x-- > 0;)
        call(kernel, arguments, std::index_sequence_for<P...>());
  } catch (OutOfBounds) {
    return false;
  }
  return true;
}
