/* One rank or several send a train of messages each, all with one tag, to one receiver.
 *
 * One side posts at the first stage without blocking. The other may block at the second. The third
 * completes all, and checks that every train has arrived in order. */
#pragma once

#include "buffers.h"

enum { MOST_SENDERS = 4, LONGEST_TRAIN = 5, MOST_RECEIVES = MOST_SENDERS * LONGEST_TRAIN };
enum { MOST_REQUESTS = MOST_RECEIVES + LONGEST_TRAIN };

typedef struct {
    /* The senders are ranks that follow one another, around the end. */
    int receiver, first_sender, senders, train;
    /* The receives in the order of posting, and then the sends. */
    Buffer buffers[MOST_REQUESTS];
    MPI_Request requests[MOST_REQUESTS];
    MPI_Status statuses[MOST_REQUESTS];
} Messages;

static int sender_index(const Activity *activity, int rank) {
    const Messages *messages = activity->state;
    return (rank + activity->size - messages->first_sender) % activity->size;
}

static void send_train(Activity *activity, int is_expected, int is_ready) {
    typedef int Blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    typedef int Starting(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
    static const struct { Blocking *blocking; Starting *nonblocking, *persistent; } MODES[] = {
        {MPI_Send, MPI_Isend, MPI_Send_init},
        {MPI_Ssend, MPI_Issend, MPI_Ssend_init},
        {MPI_Bsend, MPI_Ibsend, MPI_Bsend_init},
        {MPI_Rsend, MPI_Irsend, MPI_Rsend_init},
    };
    Messages *messages = activity->state;
    int sender = sender_index(activity, activity->rank);
    for (int place = 0; sender < messages->senders && place < messages->train; place++) {
        int number = sender * LONGEST_TRAIN + place, mode = choose(2) ? 0 : choose(3 + is_ready);
        Buffer *buffer = &messages->buffers[MOST_RECEIVES + place];
        MPI_Request *request = &messages->requests[MOST_RECEIVES + place];
        *buffer = filled_buffer(agreed_length(activity, number, options.longest), activity->tag + number);
        if (is_expected && choose(2)) {
            MODES[mode].blocking(TYPED(*buffer), messages->receiver, activity->tag, activity->comm);
            free_buffer(buffer);
        } else if (choose(4)) {
            MODES[mode].nonblocking(TYPED(*buffer), messages->receiver, activity->tag, activity->comm, request);
        } else {
            MODES[mode].persistent(TYPED(*buffer), messages->receiver, activity->tag, activity->comm, request);
            MPI_Start(request);
        }
        free_type(buffer);
    }
}

/* A wildcard receive needs room for any of the messages. */
static int room_for(const Activity *activity, int receive) {
    const Messages *messages = activity->state;
    if (messages->senders == 1) return agreed_length(activity, receive, options.longest) + choose(2) * choose(500);
    int room = 0;
    for (int number = 0; number < messages->senders * LONGEST_TRAIN; number++) {
        int len = agreed_length(activity, number, options.longest);
        if (number % LONGEST_TRAIN < messages->train && len > room) room = len;
    }
    return room;
}

static void receive(Activity *activity, int index, int may_block) {
    Messages *messages = activity->state;
    Buffer *buffer = &messages->buffers[index];
    MPI_Request *request = &messages->requests[index];
    MPI_Status *status = &messages->statuses[index], probed;
    MPI_Message message = MPI_MESSAGE_NULL;
    MPI_Comm comm = activity->comm;
    int source = messages->senders > 1 || choose(4) == 0 ? MPI_ANY_SOURCE : messages->first_sender;
    int tag = activity->owns_comm && choose(2) ? MPI_ANY_TAG : activity->tag;

    if (may_block && choose(2)) {
        int matches = choose(2), found = choose(2);
        if (found) matches ? MPI_Mprobe(source, tag, comm, &message, &probed) : MPI_Probe(source, tag, comm, &probed);
        while (!found)
            matches ? MPI_Improbe(source, tag, comm, &found, &message, &probed) : MPI_Iprobe(source, tag, comm, &found, &probed);
        source = probed.MPI_SOURCE, tag = probed.MPI_TAG;
        *buffer = blank_buffer(bytes_of(&probed));
    } else {
        *buffer = blank_buffer(room_for(activity, index));
    }

    int blocks = may_block && choose(2);
    if (message != MPI_MESSAGE_NULL) blocks ? MPI_Mrecv(TYPED(*buffer), &message, status) : MPI_Imrecv(TYPED(*buffer), &message, request);
    else if (blocks) MPI_Recv(TYPED(*buffer), source, tag, comm, status);
    else if (choose(4)) MPI_Irecv(TYPED(*buffer), source, tag, comm, request);
    else MPI_Recv_init(TYPED(*buffer), source, tag, comm, request), MPI_Start(request);
    free_type(buffer);
}

/* Completes the requests by a random series of the calls for that, and frees each send's buffer at once. */
static void complete(Messages *messages) {
    MPI_Request *requests = messages->requests;
    for (;;) {
        MPI_Status statuses[MOST_REQUESTS];
        int indices[MOST_REQUESTS], done = 0, flag = 1;
        for (int i = 0; i < MOST_REQUESTS; i++)
            if (requests[i] != MPI_REQUEST_NULL) indices[done++] = i;
        if (done == 0) return;
        int call = choose(6);
        if (call < 2) {
            call ? MPI_Waitall(MOST_REQUESTS, requests, statuses) : MPI_Testall(MOST_REQUESTS, requests, &flag, statuses);
            done *= flag;
            for (int i = 0; i < done; i++) statuses[i] = statuses[indices[i]];
        } else if (call < 4) {
            (call == 2 ? MPI_Waitsome : MPI_Testsome)(MOST_REQUESTS, requests, &done, indices, statuses);
        } else {
            call == 4 ? MPI_Waitany(MOST_REQUESTS, requests, indices, statuses) : MPI_Testany(MOST_REQUESTS, requests, indices, &flag, statuses);
            done = flag;
        }
        CHECK(done != MPI_UNDEFINED);
        for (int i = 0; i < done; i++) {
            int index = indices[i];
            CHECK(index != MPI_UNDEFINED);
            messages->statuses[index] = statuses[i];
            if (requests[index] != MPI_REQUEST_NULL) MPI_Request_free(&requests[index]);
            if (index >= MOST_RECEIVES) free_buffer(&messages->buffers[index]);
        }
    }
}

static void check_trains(Activity *activity, int receives) {
    Messages *messages = activity->state;
    int arrived[MOST_SENDERS] = {0};
    for (int index = 0; index < receives; index++) {
        const MPI_Status *status = &messages->statuses[index];
        int sender = sender_index(activity, status->MPI_SOURCE);
        CHECK(status->MPI_SOURCE >= 0 && sender < messages->senders && arrived[sender] < messages->train);
        int number = sender * LONGEST_TRAIN + arrived[sender]++;
        EQUAL(status->MPI_TAG, activity->tag);
        EQUAL(bytes_of(status), agreed_length(activity, number, options.longest));
        check_and_free(&messages->buffers[index], bytes_of(status), activity->tag + number);
    }
}

static void exchange_messages(Activity *activity) {
    Messages *messages = activity->state;
    if (activity->stage == 0) {
        int most = activity->size < MOST_SENDERS ? activity->size : MOST_SENDERS;
        messages->receiver = agreed(activity, "receiver", 0, activity->size);
        messages->first_sender = agreed(activity, "sender", 0, activity->size);
        messages->senders = agreed(activity, "one sender", 0, 2) ? 1 : most;
        messages->train = 1 + agreed(activity, "train", 0, LONGEST_TRAIN);
        for (int i = 0; i < MOST_REQUESTS; i++) messages->requests[i] = MPI_REQUEST_NULL;
    }
    int receives = activity->rank == messages->receiver ? messages->senders * messages->train : 0;
    int receiving_stage = agreed(activity, "receiving stage", 0, 2);
    int is_ready = receiving_stage == 0 && agreed(activity, "ready", 0, 8) == 0;

    if (is_last_stage(activity)) {
        complete(messages);
        check_trains(activity, receives);
    } else if (activity->stage == receiving_stage) {
        for (int index = 0; index < receives; index++) receive(activity, index, activity->stage == 1);
        if (is_ready) MPI_Barrier(thread_comm);
    } else {
        send_train(activity, activity->stage == 1, is_ready);
    }
    if (activity->stage == 1) free_own_comm(activity);
}
