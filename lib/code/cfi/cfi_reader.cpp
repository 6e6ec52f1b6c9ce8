#include "code/cfi/cfi_reader.h"

#include <dwarf.h>

namespace hotline {

uint64_t CfiReader::read_leb(bool is_signed) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = read<uint8_t>();
    value |= uint64_t{byte & 0x7fU} << shift;
    if ((byte & 0x80) != 0) continue;
    if (is_signed && (byte & 0x40) != 0 && shift + 7 < 64) value |= UINT64_MAX << (shift + 7);
    return value;
  }
  fail();
  return 0;
}

uint64_t CfiReader::read_number(uint8_t format) {
  switch (format) {
    case DW_EH_PE_absptr:
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
      return read<uint64_t>();
    case DW_EH_PE_udata4:
      return read<uint32_t>();
    case DW_EH_PE_sdata4:
      return read<int32_t>();
    case DW_EH_PE_udata2:
      return read<uint16_t>();
    case DW_EH_PE_sdata2:
      return read<int16_t>();
    case DW_EH_PE_uleb128:
      return read_uleb();
    case DW_EH_PE_sleb128:
      return read_sleb();
    default:
      fail();
      return 0;
  }
}

uint64_t CfiReader::read_encoded(uint8_t encoding) {
  const ImageAddress place = address();
  const uint64_t number = read_number(encoding & 0x0f);
  const unsigned base = encoding & 0x70;
  if (base == DW_EH_PE_pcrel) return (place + number).value();
  if (base != DW_EH_PE_absptr) fail();
  return number;
}

}  // namespace hotline
