import { expect, test, vi } from "vitest";
import defineTests from "./fake-timers.cjs";

vi.useFakeTimers();
defineTests({ test, expect, timers: vi, load: () => import("redshank") });
