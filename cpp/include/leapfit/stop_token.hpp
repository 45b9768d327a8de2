// The one way in which long work learns that it should end early.
#pragma once

#include <atomic>
#include <functional>

namespace leapfit {

// Thrown by work that has no partial result.
struct Stopped {};

// A request to stop, which any thread may make and any may read. Once made, it stands.
class StopToken {
 public:
  StopToken() = default;
  // `poll` is asked at each reading, on the reader's thread, whether to make the request. What it throws
  // reaches the reader.
  explicit StopToken(std::function<bool()> poll) : poll_(std::move(poll)) {}

  void request() const { requested_.store(true, std::memory_order_relaxed); }

  bool requested() const {
    if (requested_.load(std::memory_order_relaxed)) return true;
    if (!poll_ || !poll_()) return false;
    request();
    return true;
  }

  void throw_if_requested() const {
    if (requested()) throw Stopped();
  }

 private:
  std::function<bool()> poll_;
  mutable std::atomic<bool> requested_{false};
};

}  // namespace leapfit
