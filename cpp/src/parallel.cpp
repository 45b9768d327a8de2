#include "parallel.hpp"

#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

namespace leapfit {
namespace {

using Clock = std::chrono::steady_clock;
constexpr std::chrono::microseconds kLinger{200};
constexpr int kSeats = 1024;

struct Job {
  const std::function<void()>* work = nullptr;
  std::atomic<int> unfinished{0};
  std::exception_ptr error{};
  std::mutex error_mutex{};

  void run() {
    try {
      (*work)();
    } catch (...) {
      const std::lock_guard lock(error_mutex);
      error = std::current_exception();
    }
  }
};

// A seat holds one of these marks, or a job that its thread has not yet taken, or null if it has no thread.
Job waiting_mark, busy_mark;
Job *const kWaiting = &waiting_mark, *const kBusy = &busy_mark;

struct alignas(64) Seat {
  std::atomic<Job*> state{nullptr};
  std::atomic<Clock::time_point> leaves_at{};

  bool change(Job* from, Job* to) { return state.compare_exchange_strong(from, to); }

  void serve() {
    for (leaves_at = Clock::now() + kLinger;; std::this_thread::yield()) {
      Job* const job = state.load();
      if (job == kWaiting) {
        if (Clock::now() > leaves_at.load() && change(kWaiting, nullptr)) return;
      } else if (change(job, kBusy)) {
        job->run();
        leaves_at = Clock::now() + kLinger, state = kWaiting;
        --job->unfinished;
      }
    }
  }
} seats[kSeats];

// Gives the job to a lingering thread, or else to a new one. After fork() a seat may have lost its thread,
// but its time soon passes, and a job that nobody takes is taken back.
Seat* post(Job& job, Seat* first) {
  for (Seat* seat = first; seat < seats + kSeats; ++seat) {
    if (seat->state == kWaiting && Clock::now() < seat->leaves_at.load() && seat->change(kWaiting, &job))
      return seat;
    if (!seat->change(nullptr, &job)) continue;
    try {
      std::thread([seat] { seat->serve(); }).detach();
      return seat;
    } catch (const std::exception&) {  // no thread, or no memory for one: the others do its share
      seat->state = nullptr;
      break;
    }
  }
  return nullptr;
}

}  // namespace

void run_on_threads(Index threads, const std::function<void()>& work) {
  Job job{&work};
  std::vector<Seat*> posted;
  posted.reserve(threads);
  for (Seat* seat = seats; length(posted) + 1 < threads && (seat = post(job, seat)); ++seat)
    posted.push_back(seat);
  job.unfinished += static_cast<int>(posted.size());  // some may have counted themselves off already
  job.run();
  for (Seat* seat : posted) job.unfinished -= seat->change(&job, kWaiting);
  for (int turn = 0; job.unfinished > 0; ++turn) wait_briefly(turn);
  if (job.error) std::rethrow_exception(job.error);
}

void wait_briefly(int turn) {
  turn < 2000 ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace leapfit
