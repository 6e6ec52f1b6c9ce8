#include "daemon/supervisor/supervisor.h"

#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>

#include "daemon/config/recording.h"
#include "daemon/log.h"
#include "daemon/service_manager.h"
#include "daemon/supervisor/merger.h"
#include "daemon/supervisor/requests.h"
#include "sampling/counters/event_choice.h"
#include "sampling/counters/resource_limits.h"

namespace hotline {
namespace {

using std::chrono::seconds;
using std::chrono::system_clock;

// How long workers have to send their last windows. The systemd unit's TimeoutStopSec is longer.
constexpr seconds time_to_stop{20};

// Workers inherit these blocked signals, so `pkill hotlined` does not end them before they have
// sent their windows.
UniqueFd take_over_signals() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int number : {SIGTERM, SIGINT, SIGHUP, SIGCHLD}) ::sigaddset(&signals, number);
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return UniqueFd(::signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
}

seconds wall_second() {
  return std::chrono::floor<seconds>(system_clock::now().time_since_epoch());
}

// Samples this process briefly, so that an unsupported event fails once, here, and not in every
// worker.
Result<SamplerSetup> try_sampling(const control::Recording& recording) {
  DirectAccess access;
  return choose_event(access, Machine::read(), {recording.event, recording.frequency});
}

class Supervisor {
 public:
  explicit Supervisor(const ConfigSource& source) : source_(source) {}

  // Changes nothing unless all of the configuration can be applied.
  Result<void> configure() {
    auto config = source_.load();
    if (!config) return config.error();
    const auto sampling = try_sampling(config->recording);
    if (!sampling) return sampling.error();
    std::unique_ptr<ControlServer> server;
    if (!server_ || config->socket != node_.config.socket) {
      auto opened = ControlServer::listen(config->socket);
      if (!opened) return opened.error();
      server = std::move(*opened);
    }
    if (!node_.store || config->output_dir != node_.config.output_dir) {
      auto opened = Store::open(config->output_dir);
      if (!opened) return opened.error();
      node_.store = std::move(*opened);
    }

    if (server) server_ = std::move(server);
    node_.config = std::move(*config);
    profilers_.reconfigure();
    for (const Advice& advice : sampling->advice) log_info(one_line({advice.problem, advice.fix}));
    log_info(fmt::format("sampling {} at {} Hz into {}, in windows of {} s", sampling->event,
                         sampling->frequency, node_.store->path(), node_.config.window.count()));
    return {};
  }

  Result<void> run() {
    tick();
    publish_metrics();
    notify_systemd("READY=1");
    while (!stop_requested_ && !node_.store->is_lost()) {
      Poller poller;
      server_->register_with(poller, handler_);
      merger_.register_with(poller);
      run_round(poller, profilers_.next_early_scan());
      merger_.reap_worker();
      if (std::exchange(reload_requested_, false)) reload();
      if (wall_second() != last_tick_) tick();
      if (Clock::now() >= profilers_.next_early_scan()) profilers_.scan();
    }
    stop();
    if (stop_requested_) return {};
    return failure("{} was removed, and cannot be made anew from here", node_.store->path())
        .with_fix("systemd makes it when it restarts the daemon.");
  }

 private:
  // Lasts until the next whole second at most.
  void run_round(Poller& poller, Timestamp deadline) {
    poller.watch(signals_.get(), POLLIN, [this] { take_signal(); });
    profilers_.register_with(poller);
    const Duration to_second = seconds(1) - system_clock::now().time_since_epoch() % seconds(1);
    poller.run_round(std::clamp(deadline - Clock::now(), Duration::zero(), to_second));
    profilers_.reap_workers();
  }

  void take_signal() {
    signalfd_siginfo signal{};
    if (::read(signals_.get(), &signal, sizeof signal) != sizeof signal) return;
    if (signal.ssi_signo == SIGCHLD) return;  // It has ended the round, which is all it is for.
    (signal.ssi_signo == SIGHUP ? reload_requested_ : stop_requested_) = true;
  }

  void reload() {
    notify_systemd("RELOADING=1");
    if (const auto configured = configure(); !configured) {
      log_error(configured.error().within("keeping the old configuration"));
    }
    notify_systemd("READY=1");
  }

  // Runs once a second. Windows end at multiples of their length, so all nodes end them together.
  void tick() {
    const seconds before = std::exchange(last_tick_, wall_second());
    const auto has_passed = [&](seconds period) { return last_tick_ / period != before / period; };
    if (has_passed(node_.config.window)) profilers_.close_windows();
    profilers_.scan();
    node_.enforce_retention();
    if (has_passed(std::min(node_.config.window, metrics_period))) publish_metrics();

    const Timestamp now = Clock::now();
    if (now - last_review_ >= BudgetedRate::period) {
      profilers_.review_cpu_use(now - std::exchange(last_review_, now));
    }
    if (now >= next_watchdog_ping_) {
      const Duration timeout = watchdog_timeout();
      if (timeout > Duration::zero()) notify_systemd("WATCHDOG=1");
      next_watchdog_ping_ = now + timeout / 4;
    }
  }

  void publish_metrics() {
    if (server_) node_.metrics.refused_requests += server_->take_refusals();
    if (node_.config.metrics_file.empty()) return;
    const auto written = write_metrics(profilers_.metrics(), node_.config.metrics_file);
    const bool failed_before = std::exchange(metrics_failing_, !written);
    if (!written && !failed_before) log_error(written.error().within("metrics-file"));
  }

  void stop() {
    notify_systemd("STOPPING=1");
    server_.reset();
    profilers_.shut_down();
    const Timestamp deadline = Clock::now() + time_to_stop;
    while (profilers_.has_workers() && Clock::now() < deadline) {
      Poller poller;
      run_round(poller, deadline);
    }
    if (profilers_.has_workers()) log_warning("some workers did not hand in their last window");
    publish_metrics();
    log_info("stopped");
  }

  static constexpr seconds metrics_period{15};  // A usual interval between scrapes.

  const ConfigSource& source_;
  UniqueFd signals_ = take_over_signals();
  Node node_;
  Profilers profilers_{node_};
  Merger merger_{node_};
  std::unique_ptr<ControlServer> server_;
  ControlServer::Handler handler_ =
      std::bind_front(handle_request, std::cref(node_), std::ref(profilers_));

  seconds last_tick_ = wall_second();
  Timestamp last_review_ = Clock::now();
  Timestamp next_watchdog_ping_;
  bool reload_requested_ = false;
  bool stop_requested_ = false;
  bool metrics_failing_ = false;
};

}  // namespace

Result<void> run_supervisor(const ConfigSource& source) {
  ::umask(022);
  raise_descriptor_limit();
  Supervisor supervisor(source);
  if (auto configured = supervisor.configure(); !configured) return configured;
  return supervisor.run();
}

}  // namespace hotline
