#pragma once

#include <driver_types.h>

#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace tilecheck::cuda {

struct KernelCall;

/// Work for a stream or a graph, with its arguments already copied and checked.
struct Operation {
  cudaGraphNodeType type = cudaGraphNodeTypeEmpty;
  std::function<void()> run = [] {};
  /// For a kernel.
  std::shared_ptr<KernelCall> call;
};

struct Node {
  /// Unique in the process. A node's copy in a clone or an executable graph has it as its `origin`.
  uint64_t id = 0, origin = 0;
  Operation operation;
  std::vector<Node *> dependencies;
  bool isEnabled = true;
};

/// Serves both as a graph and, once cloned, as an executable one. Throws Failure.
class Graph {
public:
  const std::shared_ptr<Node> &add(Operation operation, std::span<Node *const> dependencies);
  void remove(const Node &node);
  /// In the order of their creation.
  const std::vector<std::shared_ptr<Node>> &nodes() const { return members; }
  /// The nodes that no other depends on.
  std::vector<Node *> exits() const;
  bool holds(const Node *node) const;
  /// Such a graph cannot be cloned or nested, as each allocation has one address.
  bool ownsMemory() const;

  std::shared_ptr<Graph> clone() const;
  /// In a clone, the copy of a node.
  Node &copyOf(const Node &original) const;
  struct Difference {
    cudaGraphExecUpdateResult result = cudaGraphExecUpdateSuccess;
    /// In the other graph: the node that differs, and its dependency if the difference lies there.
    Node *node = nullptr, *dependency = nullptr;
  };
  /// Takes the other's operations if the two are alike; else says how they differ.
  Difference update(const Graph &other);

  /// Every node after its dependencies. Fails on a cycle.
  std::vector<const Node *> schedule() const;
  void run() const;

private:
  std::vector<std::shared_ptr<Node>> members;
};

} // namespace tilecheck::cuda
