#include "proxy/store/sql/greeting.h"

#include <string.h>

enum {
    HEADER_SIZE = 4,
    PROTOCOL_VERSION = 10,
    ERROR_MARK = 0xff,
    PROGRESS_REPORT = 0xffff, /* in the place of an error's code */
    /* From the zero that ends the server's version: a connection id, 8 bytes of salt, a filler. */
    CAPABILITIES_OFFSET = 1 + 4 + 8 + 1,
    TLS_CAPABILITY = 0x0800,
};

static size_t read_16_bits(const uint8_t *data)
{
    return data[0] | (size_t)data[1] << 8;
}

enum greeting greeting_parse(struct bytes received)
{
    if (received.size < HEADER_SIZE) {
        return GREETING_INCOMPLETE;
    }
    size_t size = read_16_bits(received.data) | (size_t)received.data[2] << 16;
    if (size < 3 || HEADER_SIZE + size > GREETING_MAX_SIZE) {
        return GREETING_MALFORMED;
    }
    if (received.size < HEADER_SIZE + size) {
        return GREETING_INCOMPLETE;
    }
    const uint8_t *payload = received.data + HEADER_SIZE;
    if (payload[0] == ERROR_MARK) {
        return read_16_bits(payload + 1) == PROGRESS_REPORT ? GREETING_MALFORMED : GREETING_ERROR;
    }
    size_t at = strnlen((const char *)payload, size) + CAPABILITIES_OFFSET;
    if (payload[0] != PROTOCOL_VERSION || at + 2 > size) {
        return GREETING_MALFORMED;
    }
    return read_16_bits(payload + at) & TLS_CAPABILITY ? GREETING_WITH_TLS : GREETING_WITHOUT_TLS;
}
