// The smallest ELF object that a JIT could announce: one function, loaded at a given address. The
// fake JIT and the unit tests share it, so it is both C and C++.
#pragma once

#include <elf.h>
#include <stddef.h>
#include <string.h>

struct FakeJitObject {
  Elf64_Ehdr header;
  unsigned char code[64];  // NOLINT(modernize-avoid-c-arrays)
  Elf64_Sym no_symbol, function;
  char strings[128];  // NOLINT(modernize-avoid-c-arrays)
  Elf64_Shdr no_section, text, symtab, strtab;
};

// The linker's name for this program's own ELF header.
extern const Elf64_Ehdr own_header __asm__("__ehdr_start");

static inline void describe_section(Elf64_Shdr* section, Elf64_Word name, Elf64_Word type,
                                    size_t offset, size_t size) {
  section->sh_name = name;
  section->sh_type = type;
  section->sh_offset = offset;
  section->sh_size = size;
}

static inline void make_fake_jit_object(struct FakeJitObject* object, const char* name,
                                        Elf64_Addr address) {
  enum { TextName = 1, SymtabName = 7, StrtabName = 15, FunctionName = 23 };
  enum { Text = 1, Strtab = 3, Sections = 4 };
  memset(object, 0, sizeof *object);
  memcpy(object->strings, "\0.text\0.symtab\0.strtab", FunctionName);
  strncpy(object->strings + FunctionName, name, sizeof object->strings - FunctionName - 1);

  Elf64_Ehdr* header = &object->header;
  *header = own_header;
  header->e_type = ET_REL;
  header->e_entry = header->e_phoff = header->e_phnum = 0;
  header->e_shoff = offsetof(struct FakeJitObject, no_section);
  header->e_shnum = Sections;
  header->e_shstrndx = Strtab;

  object->function.st_name = FunctionName;
  object->function.st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC);
  object->function.st_shndx = Text;
  object->function.st_size = sizeof object->code;

  describe_section(&object->text, TextName, SHT_PROGBITS, offsetof(struct FakeJitObject, code),
                   sizeof object->code);
  object->text.sh_flags = SHF_ALLOC | SHF_EXECINSTR;
  object->text.sh_addr = address;
  describe_section(&object->symtab, SymtabName, SHT_SYMTAB,
                   offsetof(struct FakeJitObject, no_symbol), 2 * sizeof(Elf64_Sym));
  object->symtab.sh_link = Strtab;
  object->symtab.sh_info = 1;
  object->symtab.sh_entsize = sizeof(Elf64_Sym);
  describe_section(&object->strtab, StrtabName, SHT_STRTAB, offsetof(struct FakeJitObject, strings),
                   sizeof object->strings);
}
