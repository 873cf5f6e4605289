/* A send, and perhaps its receive, are posted at the first stage and cancelled at the second. The third
 * checks that the message is received once if the send stood, and never if it was withdrawn. */
#pragma once

#include "buffers.h"

typedef struct {
    Buffer out, in;
    MPI_Request send, receive;
    int is_received;
} Cancellation;

static int withdraw(MPI_Request *request) {
    MPI_Status status;
    int is_cancelled;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &is_cancelled);
    return is_cancelled;
}

static void as_sender(Activity *activity, int len, int receiver) {
    Cancellation *race = activity->state;
    if (activity->stage == 0) {
        race->out = filled_buffer(len, activity->tag);
        (choose(2) ? MPI_Isend : MPI_Issend)(TYPED(race->out), receiver, activity->tag, activity->comm, &race->send);
    } else if (activity->stage == 1) {
        int stands = !withdraw(&race->send);
        free_buffer(&race->out);
        MPI_Bsend(&stands, 1, MPI_INT, receiver, activity->tag + 1, activity->comm);
    }
}

static void as_receiver(Activity *activity, int len, int sender) {
    Cancellation *race = activity->state;
    if (activity->stage == 0) {
        race->in = blank_buffer(len), race->receive = MPI_REQUEST_NULL;
        if (choose(2)) MPI_Irecv(TYPED(race->in), sender, activity->tag, activity->comm, &race->receive);
    } else if (activity->stage == 1) {
        race->is_received = race->receive != MPI_REQUEST_NULL && !withdraw(&race->receive);
    } else {
        int stands, is_waiting;
        MPI_Recv(&stands, 1, MPI_INT, sender, activity->tag + 1, activity->comm, MPI_STATUS_IGNORE);
        MPI_Iprobe(sender, activity->tag, activity->comm, &is_waiting, MPI_STATUS_IGNORE);
        if (stands && !race->is_received) MPI_Recv(TYPED(race->in), sender, activity->tag, activity->comm, MPI_STATUS_IGNORE);
        else CHECK(!is_waiting && stands == race->is_received);
        check_and_free(&race->in, stands * len, activity->tag);
    }
}

static void race_cancellations(Activity *activity) {
    int sender = agreed(activity, "sender", 0, activity->size), receiver = agreed(activity, "receiver", 0, activity->size);
    int len = agreed_length(activity, 0, options.longest);
    if (activity->rank == sender) as_sender(activity, len, receiver);
    if (activity->rank == receiver) as_receiver(activity, len, sender);
}
