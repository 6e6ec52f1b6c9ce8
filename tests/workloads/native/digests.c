// Computes the digest that the argument names, with OpenSSL.
#include <openssl/evp.h>

#include "workload.h"

OWN_FRAME static void digest(const EVP_MD* kind) {
  static const unsigned char data[1 << 20];
  unsigned char result[EVP_MAX_MD_SIZE];
  if (!EVP_Digest(data, sizeof data, result, NULL, kind, NULL)) exit(1);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  while (thread_cpu_seconds() < 0.3) digest(EVP_get_digestbyname(argv[1]));
  return 0;
}
