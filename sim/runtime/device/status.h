#pragma once

#include <driver_types.h>

#include <map>
#include <memory>

namespace tilecheck::cuda {

/// Ends an API call with the code that CUDA gives. It is the program's concern, and no part of the report.
struct Failure {
  cudaError_t code;
};

inline void require(bool condition, cudaError_t code = cudaErrorInvalidValue) {
  if (!condition) throw Failure{code};
}

/// What an argument that must not be null points to.
template <class T> T &pointee(T *pointer) {
  require(pointer != nullptr);
  return *pointer;
}

/// Owns the objects behind one kind of opaque handle, so that a stale handle gives `Code` and no crash.
template <class Handle, class Object, cudaError_t Code = cudaErrorInvalidResourceHandle> class Handles {
public:
  Handle add(std::shared_ptr<Object> object) {
    const auto handle = reinterpret_cast<Handle>(object.get());
    objects[handle] = std::move(object);
    return handle;
  }

  const std::shared_ptr<Object> &share(Handle handle) const {
    const auto found = objects.find(handle);
    require(found != objects.end(), Code);
    return found->second;
  }

  Object &operator[](Handle handle) const { return *share(handle); }
  void remove(Handle handle) { require(objects.erase(handle) == 1, Code); }
  void clear() { objects.clear(); }

private:
  std::map<Handle, std::shared_ptr<Object>> objects;
};

} // namespace tilecheck::cuda
