#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"
#include "report/text_style.h"

namespace hotline {

// A library function that one of the user's lines calls, and the samples that end inside that call.
// What other threads ran while the line waited counts as one call, of markers::meanwhile.
struct LibraryCall {
  std::string callee;
  double weight = 0;
  std::string hottest;  // The function in which most of them end.
  double hottest_weight = 0;

  bool is_meanwhile() const { return callee == markers::meanwhile; }
};

// One of the user's lines, with the samples in which it is the innermost of theirs.
struct OwnLine {
  FrameId frame{};
  double weight = 0;
  std::vector<LibraryCall> calls;  // The heaviest first.
};

// The heaviest first. These are the lines to change.
std::vector<OwnLine> own_lines_of(const Profile& profile);

// "61.2% in solve (linalg.py), 90.0% of it in dgemm_kernel (libopenblas.so)".
std::string library_call_text(const Profile& profile, const LibraryCall& call);

// The first `limit` lines, each with its text and where its time went. Empty if there are none.
std::string own_lines_text(const Profile& profile, size_t limit, const TextStyle& style);

}  // namespace hotline
