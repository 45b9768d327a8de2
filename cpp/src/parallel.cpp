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

using Job = ThreadTeam::Job;

// A seat holds one of these marks, or a job that its thread has not yet taken, or null if it has no thread.
Job waiting_mark, busy_mark;
Job *const kWaiting = &waiting_mark, *const kBusy = &busy_mark;

}  // namespace

struct alignas(64) ThreadTeam::Seat {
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
};

namespace {

using Seat = ThreadTeam::Seat;
Seat seats[kSeats];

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

void ThreadTeam::Job::run() {
  try {
    (*work)();
  } catch (...) {
    const std::lock_guard lock(error_mutex);
    error = std::current_exception();
  }
}

void ThreadTeam::recruit(Index helpers) {
  posted_.reserve(helpers);
  for (Seat* first = seats; length(posted_) < helpers; first = posted_.back() + 1) {
    Seat* const seat = post(job_, first);
    if (!seat) return;
    posted_.push_back(seat);
    ++job_.unfinished;  // it may have counted itself off already
  }
}

void ThreadTeam::run() {
  job_.run();
  for (Seat* seat : posted_) {
    if (seat->change(&job_, kWaiting)) --job_.unfinished;
  }
  for (int turn = 0; job_.unfinished > 0; ++turn) wait_briefly(turn);
  if (job_.error) std::rethrow_exception(job_.error);
}

void run_on_threads(Index threads, const std::function<void()>& work) {
  ThreadTeam team(work);
  team.recruit(threads - 1);
  team.run();
}

void wait_briefly(int turn) {
  turn < 2000 ? std::this_thread::yield() : std::this_thread::sleep_for(std::chrono::microseconds(100));
}

}  // namespace leapfit
