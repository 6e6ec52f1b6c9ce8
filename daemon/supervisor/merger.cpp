#include "daemon/supervisor/merger.h"

#include "daemon/log.h"
#include "daemon/storage/names.h"

namespace hotline {

void Merger::register_with(Poller& poller) {
  while (!worker_) {
    const std::optional<Merge> merge = node_.store->take_merge();
    if (!merge) return account_.reset();
    if (const auto started = start(*merge); !started) fail(*merge, started.error());
  }
  worker_->register_with(poller);
}

void Merger::reap_worker() {
  if (worker_) worker_->reap();
  if (worker_ && worker_->has_ended()) worker_.reset();
}

Result<void> Merger::start(const Merge& merge) {
  const auto folder = node_.store->open_folder_of(merge);
  if (!folder) return folder.error();
  constexpr gid_t nogroup = 65534;
  if (!account_ || account_->uid != merge.user) account_ = account_of(merge.user, nogroup);

  // A worker that fails says why and exits, so the first error is the one that matters.
  const auto has_failed = std::make_shared<bool>(false);
  const auto check = [this, merge = std::make_shared<Merge>(merge),
                      has_failed](const control::Reply& reply) {
    const auto* error = std::get_if<Error>(&reply);
    if (error != nullptr && !std::exchange(*has_failed, true)) fail(*merge, *error);
  };
  auto worker =
      WorkerProcess::start({.account = *account_, .is_merge = true}, check, folder->get());
  if (!worker) return worker.error();
  worker_ = std::move(*worker);

  for (const std::string& stem : merge.sources) {
    worker_->send_request(
        worker_protocol::AddToMerge{stem + std::string(pprof_extension),
                                    static_cast<uint32_t>(merge.time.span.count())},
        check);
  }
  const auto store = [this, merge, check,
                      is_done = false](const worker_protocol::WindowFiles& files) mutable {
    if (std::exchange(is_done, true)) return;
    if (const auto done = node_.store->finish(merge, files.pprof); !done) check(done.error());
  };
  worker_->send_request(worker_protocol::CloseWindow{.last = true}, check, store);
  return {};
}

void Merger::fail(const Merge& merge, const Error& error) {
  node_.store->give_up(merge);
  constexpr size_t longest_reason = 500;
  if (!warnings_.allows(Clock::now())) return;
  log_warning(fmt::format("cannot merge windows into {}: {:.{}}", merge.path(), one_line(error),
                          longest_reason));
}

}  // namespace hotline
