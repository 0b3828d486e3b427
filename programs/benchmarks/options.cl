// Float library functions: the Black-Scholes price of a call, averaged over a range of volatilities.

static float normal_cdf(float x) { return 0.5f * erfc(-x * M_SQRT1_2_F); }

kernel void options(global float *prices, global const float *spots, global const float *strikes,
                    global const float *years, float rate, uint scenarios) {
    uint id = get_global_id(0);
    float spot = spots[id], strike = strikes[id], time = years[id], sum = 0.0f;
    for (uint scenario = 0; scenario < scenarios; scenario++) {
        float volatility = 0.1f + 0.01f * scenario, shocked = spot * exp(-0.002f * scenario);
        float spread = volatility * sqrt(time);
        float d1 = (log(shocked / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
        sum += shocked * normal_cdf(d1) - strike * exp(-rate * time) * normal_cdf(d1 - spread);
    }
    prices[id] = sum / scenarios;
}
