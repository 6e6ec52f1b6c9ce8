// The layout of a task is private to the module _asyncio, and changes between patch releases. Only
// its first member, the loop, has never moved. The others are recognised by what they point at.

#include "runtimes/cpython/threads/asyncio_tasks.h"

#include <algorithm>
#include <optional>

#include "runtimes/cpython/objects/containers.h"
#include "runtimes/cpython/objects/frames.h"

namespace hotline {
namespace {

constexpr int64_t pointer_size = sizeof(Address);
constexpr int64_t largest_task = 512;

int64_t size_of_task(ObjectReader& reader, Address task) {
  const uint64_t basic_size = reader.member(reader.type_of(task), 2).value();
  return static_cast<int64_t>(std::min<uint64_t>(basic_size, largest_task));
}

// A node of a circular list is a pointer to the next and one to the previous.
bool is_list_node(ObjectReader& reader, Address node) {
  return reader.pointer(reader.pointer(node, 0), pointer_size) == node;
}

// In a thread's state, the head of its list of tasks closely follows its running loop.
Address task_list_of(ObjectReader& reader, Address thread_state, Address loop) {
  constexpr int64_t largest_thread_state = 2048;
  constexpr int64_t farthest_from_loop = 4 * pointer_size;
  std::optional<int64_t> loop_at;
  for (int64_t offset = 0; offset < largest_thread_state; offset += pointer_size) {
    if (reader.pointer(thread_state, offset) == loop) loop_at = offset;
    if (loop_at && offset - *loop_at <= farthest_from_loop &&
        is_list_node(reader, thread_state + offset)) {
      return thread_state + offset;
    }
  }
  return {};
}

// Zero if the node is not part of a task of this loop.
Address task_around(ObjectReader& reader, Address node, Address loop) {
  for (int64_t offset = 0; offset < largest_task; offset += pointer_size) {
    const Address task = node - offset;
    if (reader.member(task) == loop && offset < size_of_task(reader, task)) return task;
  }
  return {};
}

// From 3.14 on, each thread links its tasks together.
std::vector<Address> list_in_thread(ObjectReader& reader, Address thread_state, Address loop) {
  const Address head = task_list_of(reader, thread_state, loop);
  std::vector<Address> tasks;
  Address node = reader.pointer(head, 0);
  for (size_t count = 0; node && node != head && count < AsyncioTasks::max_listed; ++count) {
    if (!is_list_node(reader, node)) return {};
    if (const Address task = task_around(reader, node, loop)) tasks.push_back(task);
    node = reader.pointer(node, 0);
  }
  return tasks;
}

}  // namespace

std::vector<Address> AsyncioTasks::list(ObjectReader& reader, Address thread_state, Address frame) {
  const Address loop = first_argument_of_frame(reader, frame);
  if (!loop) return {};
  if (reader.layout().minor_version >= 14) return list_in_thread(reader, thread_state, loop);
  std::vector<Address> tasks = list_in_weak_set(reader, frame);
  std::erase_if(tasks, [&](Address task) { return reader.member(task) != loop; });
  return tasks;
}

// Up to 3.13, the module asyncio.tasks has a WeakSet of the tasks of all loops.
std::vector<Address> AsyncioTasks::list_in_weak_set(ObjectReader& reader, Address frame) {
  if (!weak_set_) {
    const Address module = dict_item(reader, globals_of_frame(reader, frame), "tasks");
    const bool is_renamed = reader.layout().minor_version >= 12;
    weak_set_ = attribute_of(reader, module, is_renamed ? "_scheduled_tasks" : "_all_tasks");
  }
  std::vector<Address> tasks = set_items(reader, attribute_of(reader, weak_set_, "data"));
  for (Address& task : tasks) task = reader.member(task);  // What the weak reference refers to.
  return tasks;
}

// It is the last member of that type. An earlier one could be the task's result.
Address AsyncioTasks::coroutine_of(ObjectReader& reader, Address task) {
  for (int64_t offset = size_of_task(reader, task) - pointer_size;
       offset > reader.layout().object_size; offset -= pointer_size) {
    const Address member = reader.pointer(task, offset);
    if (member && reader.type_name_of(member) == "coroutine") return member;
  }
  return {};
}

}  // namespace hotline
