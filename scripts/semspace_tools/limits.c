// Prints what one core can do while a second does the same, as JSON. Times are in nanoseconds.

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#if defined(__AVX512F__)
#define LANES 16
#elif defined(__AVX__)
#define LANES 8
#else
#define LANES 4
#endif

typedef float Vector __attribute__((vector_size(4 * LANES)));
enum { ROW = 32 / LANES, CHAINS = 12, STEPS = 1 << 24, ARENA = 1 << 28 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void keep(Vector *vectors) { __asm__ volatile("" : : "r"(vectors) : "memory"); }

// One multiplication and addition of floats.
static double multiply_add(Vector *arena) {
    Vector sums[CHAINS], factor = arena[CHAINS];
    memcpy(sums, arena, sizeof sums);
    double start = now();
    for (int step = 0; step < STEPS; step++)
        for (int chain = 0; chain < CHAINS; chain++) sums[chain] = sums[chain] * factor + factor;
    memcpy(arena, sums, sizeof sums);
    return (now() - start) / STEPS / CHAINS / LANES;
}

// Adding up a random row of 128 bytes, out of so many bytes.
static double row(Vector *arena, uint32_t bytes) {
    Vector sums[ROW] = {0};
    double start = now();
    for (uint32_t step = 0; step < STEPS; step++) {
        Vector *own = arena + (step * 2654435761u >> 8 & (bytes / 128 - 1)) * ROW;
        for (int at = 0; at < ROW; at++) sums[at] += own[at];
    }
    memcpy(arena, sums, sizeof sums);
    return (now() - start) / STEPS;
}

// Copying a byte within memory.
static double copy(Vector *arena) {
    double start = now();
    memcpy(arena, (char *)arena + ARENA / 2, ARENA / 2);
    keep(arena);
    return (now() - start) / (ARENA / 2);
}

static void *measure(void *out) {
    double *least = out;
    Vector *arena = aligned_alloc(1 << 21, ARENA);
    madvise(arena, ARENA, MADV_HUGEPAGE);
    memset(arena, 0, ARENA);
    keep(arena);
    for (int repeat = 0; repeat < 5; repeat++) {
        double times[] = {multiply_add(arena), row(arena, 1 << 14), row(arena, 1 << 18), row(arena, 1 << 22), copy(arena)};
        keep(arena);
        for (int at = 0; at < 5; at++)
            if (repeat == 0 || times[at] < least[at]) least[at] = times[at];
    }
    return NULL;
}

int main(void) {
    double own[5], other[5];
    pthread_t thread;
    pthread_create(&thread, NULL, measure, other);
    measure(own);
    pthread_join(thread, NULL);
    printf("{\"multiply_add\": %g, \"first_cache\": %g, \"second_cache\": %g, \"third_cache\": %g, \"byte\": %g}\n",
           own[0], own[1], own[2], own[3], own[4]);
}
