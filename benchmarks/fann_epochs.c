/* Best-impostor training of the 2-8-9-1 network with FANN, for best_impostor.py. */
#include <floatfann.h>
#include <string.h>

/* `pairs` is trials by subjects by 2, and trial i's mate is subject i. `weights` is in and out. */
void train(float *weights, float *pairs, int trials, int subjects, int epochs, int stepwise) {
    struct fann *net = fann_create_standard(4, 2, 8, 9, 1);
    float one = 1, zero = 0;
    if (!stepwise) {
        fann_set_activation_function_hidden(net, FANN_SIGMOID);
        fann_set_activation_function_output(net, FANN_SIGMOID);
    }
    memcpy(net->weights, weights, net->total_connections * sizeof(float));
    for (int step = 0; step < epochs * trials; step++) {
        int mate = step % trials, best = 0;
        float *trial = pairs + 2L * mate * subjects, highest = -1;
        for (int i = 0; i < subjects; i++) {
            float output = *fann_run(net, trial + 2 * i);
            if (i != mate && output > highest) highest = output, best = i;
        }
        fann_train(net, trial + 2 * mate, &one);
        fann_train(net, trial + 2 * best, &zero);
    }
    memcpy(weights, net->weights, net->total_connections * sizeof(float));
    fann_destroy(net);
}
