#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/replay/capture.h"

namespace hotline {

// A run that a test makes up from a capture's samples, with exact counts and an exact order:
//
//   const Event waiting = snapshots_through(family, {"^wait_for_thread "}).front();
//   const Event working = samples_through(family, {"^in_thread "}).front();
//   Scene scene(family);
//   scene.play(100ms, {waiting, working});
//   const Profile profile = replay(scene.capture());
class Scene {
 public:
  // Starts where the capture ends, but without its samples, and with none of its threads having
  // exited. Each process runs the program that it ran last.
  explicit Scene(Capture capture);

  // Lets time pass while each of these threads stays where its event shows it. A sample comes once
  // in each period. A snapshot comes when the recorder asks for one of that thread.
  Scene& play(Duration length, const std::vector<Event>& threads = {});
  // Lets a long time pass in which nothing happens, with few moments.
  Scene& skip(Duration length);
  // Adds one event now, whatever time it has. The exit of a main thread ends its process.
  Scene& add(Event event);
  // What /proc/PID/NAME holds from now on.
  void set_entry(pid_t pid, const std::string& name, std::string text) {
    processes_.at(pid).entries[name] = std::move(text);
  }

  Timestamp now() const { return now_; }
  Duration period() const { return capture_.period(); }
  // Threads that are still running end with the recording.
  Capture capture() const;

 private:
  void add_moment();

  Capture capture_;
  Timestamp now_;
  std::map<pid_t, CapturedProcess> processes_;
};

}  // namespace hotline
