jest.useFakeTimers();
require("./fake-timers.cjs")({ test, expect, timers: jest, load: async () => require("redshank") });
