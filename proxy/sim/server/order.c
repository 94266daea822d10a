#include "proxy/sim/server/order.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

void order_parse(struct order *order, struct arena *arena, char *line)
{
    char *rest;
    *order = (struct order){.command = strtok_r(line, blanks, &rest)};
    for (char *word; order->command != NULL && (word = strtok_r(NULL, blanks, &rest)) != NULL;) {
        char *sign = strchr(word, '=');
        if (sign == NULL) {
            order_fail(order, "expected name=value, found %s", word);
        } else {
            *sign = '\0';
            *ARRAY_PUSH(arena, order->arguments) = (struct order_argument){word, sign + 1, false};
        }
    }
}

void order_fail(struct order *order, const char *format, ...)
{
    if (!order->failed) {
        order->failed = true;
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(order->error.message, sizeof(order->error.message), format, arguments);
        va_end(arguments);
    }
}

const char *order_text(struct order *order, const char *name, const char *otherwise)
{
    for (size_t i = 0; i < order->arguments.count; i++) {
        struct order_argument *argument = &order->arguments.items[i];
        if (strcmp(argument->name, name) == 0) {
            argument->read = true;
            return argument->value;
        }
    }
    return otherwise;
}

const char *order_required(struct order *order, const char *name)
{
    const char *text = order_text(order, name, "");
    if (*text == '\0') {
        order_fail(order, "%s= is missing", name);
    }
    return text;
}

int32_t order_number(struct order *order, const char *name, int32_t least, int32_t otherwise)
{
    const char *text = order_text(order, name, NULL);
    if (text == NULL) {
        return otherwise;
    }
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > INT32_MAX) {
        order_fail(order, "%s must be a whole number from %d to %d", name, least, INT32_MAX);
        return otherwise;
    }
    return (int32_t)number;
}

bool order_flag(struct order *order, const char *name, bool otherwise)
{
    const char *text = order_text(order, name, otherwise ? "true" : "false");
    if (strcasecmp(text, "true") != 0 && strcasecmp(text, "false") != 0) {
        order_fail(order, "%s must be true or false", name);
    }
    return strcasecmp(text, "true") == 0;
}

bool order_is_sound(struct order *order)
{
    for (size_t i = 0; i < order->arguments.count; i++) {
        if (!order->arguments.items[i].read) {
            order_fail(order, "%s is unknown or given twice", order->arguments.items[i].name);
        }
    }
    return !order->failed;
}
