// Scratch: a running median, by insertion sort in a private array with a different index in each lane.

#define MAX_WINDOW 96

kernel void median(global uint *medians, global const uint *samples, uint window) {
    uint id = get_global_id(0), sorted[MAX_WINDOW];
    for (uint count = 0; count < window; count++) {
        uint sample = samples[id + count], place = count;
        for (; place > 0 && sorted[place - 1] > sample; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = sample;
    }
    medians[id] = sorted[window / 2];
}
