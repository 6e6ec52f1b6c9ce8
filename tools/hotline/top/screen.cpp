#include "tools/hotline/top/screen.h"

#include <langinfo.h>
#include <unistd.h>

#include <clocale>

#include "base/text.h"
#include "tools/hotline/common/console.h"

// Or `move`, `erase` and `timeout` would be macros.
#define NCURSES_NOMACROS
#include <curses.h>

namespace hotline {
namespace {

// The colour pairs have the numbers of their colours.
attr_t attributes_of(Tone tone) {
  switch (tone) {
    case Tone::Strong:
      return A_BOLD;
    case Tone::Faint:
      return A_DIM;
    case Tone::Hot:
      return A_BOLD | COLOR_PAIR(COLOR_RED);
    case Tone::Warm:
      return COLOR_PAIR(COLOR_YELLOW);
    default:
      return A_NORMAL;
  }
}

}  // namespace

Result<Screen> Screen::open() {
  std::setlocale(LC_CTYPE, "");
  // Our text is UTF-8. For any other encoding glibc would load a module, which a static one cannot.
  if (std::string_view(::nl_langinfo(CODESET)) != "UTF-8") std::setlocale(LC_CTYPE, "C");
  SCREEN* const terminal = ::newterm(nullptr, stdout, stdin);
  if (terminal == nullptr) {
    return failure("this system does not know the terminal that TERM names")
        .with_fix("Try again with TERM=xterm.");
  }
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::keypad(stdscr, true);
  ::nodelay(stdscr, true);
  if (wants_colour(STDOUT_FILENO) && ::start_color() == OK && ::use_default_colors() == OK) {
    ::init_pair(COLOR_RED, COLOR_RED, -1);
    ::init_pair(COLOR_YELLOW, COLOR_YELLOW, -1);
  }
  return Screen(terminal);
}

void Screen::Closer::operator()(screen* terminal) const {
  ::endwin();
  ::delscreen(terminal);
}

size_t Screen::height() const { return LINES; }

void Screen::show(std::span<const ScreenLine> lines) {
  for (int row = 0; row < LINES; ++row) {
    ::move(row, 0);
    ::clrtobot();  // The line above may have run over.
    if (static_cast<size_t>(row) >= lines.size()) break;
    for (const auto& [text, tone] : lines[row].pieces) {
      ::attrset(static_cast<int>(attributes_of(tone)));
      ::addstr(printable(text).c_str());
    }
    if (lines[row].inverse) ::mvchgat(row, 0, -1, A_REVERSE, 0, nullptr);
  }
  ::refresh();
}

std::optional<int> Screen::take_key() {
  switch (const int key = ::getch()) {
    case ERR:
      return std::nullopt;
    case KEY_UP:
      return up;
    case KEY_DOWN:
      return down;
    case KEY_PPAGE:
      return page_up;
    case KEY_NPAGE:
      return page_down;
    case KEY_HOME:
      return home;
    default:
      return key;
  }
}

}  // namespace hotline
