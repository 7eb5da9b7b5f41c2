#include "net/http2.h"

#include <stdlib.h>

#include "base/mem.h"
#include "net/http2_session.h"
#include "net/wire.h"

#define FIRST_STREAM 1
#define READ_BYTES 16384 /* A TLS record. */
/* A long list must not keep the loop from the Lease. */
#define BYTES_PER_TURN_MAX (1 << 20)

struct http2_connection {
    struct loop *loop;
    struct link among_connections;
    struct wire wire;
    struct http2_session session;
    struct list waiting; /* Flights, until the server's settings have come. */
    struct loop_task writing;
    bool is_retired;
};

static struct flight *pop_flight(struct list *flights)
{
    struct link *link = list_pop(flights);
    return link ? CONTAINER_OF(link, struct flight, stream.link) : NULL;
}

static void close_connection(struct http2_connection *connection)
{
    list_remove(&connection->among_connections);
    list_remove(&connection->writing.link);
    http2_session_free(&connection->session);
    wire_free(&connection->wire);
    free(connection);
}

static void land(struct flight *flight, enum outcome outcome, const char *error)
{
    flight->stream.connection = NULL;
    flight->on_end(flight, outcome, error);
}

/* A connection that breaks under its first request was not ended for being idle. */
static enum outcome outcome_of_loss(enum wire_state state, const struct flight *flight)
{
    if (state == WIRE_NO_HTTP2)
        return OUTCOME_NO_HTTP2;
    if (state != WIRE_BROKEN || flight->status || flight->stream.id == FIRST_STREAM)
        return OUTCOME_FAILED;
    bool was_sent = flight->stream.id != 0;
    return was_sent && flight->only_once ? OUTCOME_FAILED : OUTCOME_TURNED_AWAY;
}

static void give_up(struct http2_connection *connection)
{
    const struct wire *wire = &connection->wire;
    struct flight *flight;
    while ((flight = pop_flight(&connection->session.flying)) ||
           (flight = pop_flight(&connection->waiting)))
        land(flight, outcome_of_loss(wire->state, flight), wire->error.text);
    close_connection(connection);
}

static void read_some(struct http2_connection *connection)
{
    char bytes[READ_BYTES];
    for (size_t total = 0, length; total < BYTES_PER_TURN_MAX; total += length) {
        length = wire_read(&connection->wire, bytes, sizeof bytes);
        if (!length)
            return;
        const char *error = http2_session_receive(&connection->session, bytes, length);
        if (error)
            wire_break(&connection->wire, error);
    }
    wire_call_soon(&connection->wire);
}

static bool is_spent(const struct http2_connection *connection)
{
    return connection->is_retired && !connection->waiting.count &&
           !connection->session.flying.count;
}

/* It runs outside the loop's turn, so whatever an owner should hear of waits for the next. */
static void write_all(struct loop_task *task)
{
    struct http2_connection *connection = CONTAINER_OF(task, struct http2_connection, writing);
    struct wire *wire = &connection->wire;
    while (wire->state == WIRE_OPEN && wire_flush(wire)) {
        const char *error = http2_session_send(&connection->session, &wire->out);
        if (error)
            wire_break(wire, error);
        if (!wire->out.length)
            break;
    }
    if (connection->session.ended.count || is_spent(connection))
        wire_call_soon(wire);
}

static void start_waiting_flights(struct http2_connection *connection)
{
    struct http2_session *session = &connection->session;
    for (struct flight *flight; (flight = pop_flight(&connection->waiting));) {
        if (http2_session_is_ending(session))
            land(flight, OUTCOME_TURNED_AWAY, "the server is closing the connection");
        else if (http2_session_has_room(session, 0))
            http2_session_start(session, flight);
        else
            land(flight, OUTCOME_NO_ROOM, "the connection is full");
    }
}

static bool is_usable(const struct wire *wire)
{
    return wire->state == WIRE_DIALLING || wire->state == WIRE_OPEN;
}

static void on_news(void *context)
{
    struct http2_connection *connection = context;
    read_some(connection);
    if (connection->session.has_settings && is_usable(&connection->wire))
        start_waiting_flights(connection);
    for (struct flight *flight; (flight = pop_flight(&connection->session.ended));)
        land(flight, flight->stream.outcome, flight->stream.error);
    if (!is_usable(&connection->wire) || is_spent(connection))
        give_up(connection);
    else
        loop_defer(connection->loop, &connection->writing);
}

static struct http2_connection *connection_of(const struct link *link)
{
    return CONTAINER_OF(link, struct http2_connection, among_connections);
}

static struct http2_connection *connection_with_room(struct http2 *http2, struct client_keys keys)
{
    LIST_FOR_EACH (link, &http2->connections) {
        struct http2_connection *connection = connection_of(link);
        if (!connection->is_retired && is_usable(&connection->wire) &&
            !http2_session_is_ending(&connection->session) &&
            http2_session_has_room(&connection->session, connection->waiting.count))
            return connection;
    }
    struct http2_connection *connection = mem_alloc(1, sizeof *connection);
    connection->loop = http2->loop;
    connection->writing.run = write_all;
    list_append(&http2->connections, &connection->among_connections);
    http2_session_init(&connection->session, http2->endpoint);
    wire_init(&connection->wire, http2->loop, on_news, connection);
    wire_dial(&connection->wire, http2->endpoint, keys);
    return connection;
}

void http2_send(struct http2 *http2, struct flight *flight, struct client_keys keys)
{
    struct http2_connection *connection = connection_with_room(http2, keys);
    flight->stream = (struct stream){.connection = connection};
    if (connection->session.has_settings)
        http2_session_start(&connection->session, flight);
    else
        list_append(&connection->waiting, &flight->stream.link);
    loop_defer(http2->loop, &connection->writing);
}

void http2_cancel(struct flight *flight)
{
    struct http2_connection *connection = flight->stream.connection;
    if (!connection)
        return;
    http2_session_cancel(&connection->session, flight);
    flight->stream.connection = NULL;
    loop_defer(connection->loop, &connection->writing);
}

void http2_retire(struct http2 *http2)
{
    LIST_FOR_EACH (link, &http2->connections) {
        connection_of(link)->is_retired = true;
        wire_call_soon(&connection_of(link)->wire);
    }
}

void http2_close(struct http2 *http2)
{
    for (struct link *link; (link = list_pop(&http2->connections));)
        close_connection(connection_of(link));
}
