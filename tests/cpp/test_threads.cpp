// The threads. The work here writes to plain variables, so ThreadSanitizer sees any missing synchronization.
#include <doctest/doctest.h>

#include <stdexcept>
#include <thread>

#include "parallel.hpp"

namespace leapfit::testing {
namespace {

bool runs_each_once(Index count, int threads) {
  std::vector<int> runs(count, 0);
  parallel_for(count, threads, [&] { return [&](Index i) { ++runs[i]; }; });
  return std::count(runs.begin(), runs.end(), 1) == count;
}

TEST_CASE("parallel_for runs each task once, whether threads linger or have ended") {
  for (int round = 0; round < 50; ++round) {
    for (const Index count : {0, 1, 2, 1000}) REQUIRE(runs_each_once(count, 1 + round % 5));
    if (round % 10 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

TEST_CASE("parallel_for may be called from several threads, and from its own tasks") {
  std::atomic<int> failures{0};
  const auto nested = [&] {
    parallel_for(20, 3, [&] { return [&](Index) { failures += !runs_each_once(200, 2); }; });
  };
  std::thread other(nested);
  nested();
  other.join();
  CHECK_EQ(failures.load(), 0);
}

TEST_CASE("a team waits for the helpers that it recruits from inside its work") {
  constexpr int kThreads = 4;
  std::atomic<int> arrived{0};
  std::vector<int> finished(kThreads, 0);
  ThreadTeam* team = nullptr;
  const std::function<void()> work = [&] {
    const int place = arrived++;
    if (place == 0) team->recruit(kThreads - 1);
    while (arrived < kThreads) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(place));
    finished[place] = 1;
  };
  ThreadTeam own_team(work);
  team = &own_team;
  team->run();
  CHECK(finished == std::vector<int>(kThreads, 1));
}

TEST_CASE("an exception on a helper reaches the caller, and the threads still serve") {
  const std::thread::id caller = std::this_thread::get_id();
  std::atomic<bool> thrown{false};
  const auto work = [&] {
    if (std::this_thread::get_id() != caller) {
      thrown = true;
      throw std::runtime_error("from a helper");
    }
    while (!thrown) std::this_thread::yield();
  };
  CHECK_THROWS_WITH(run_on_threads(3, work), "from a helper");
  CHECK(runs_each_once(1000, 3));
}

}  // namespace
}  // namespace leapfit::testing
