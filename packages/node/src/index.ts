/**
 * Says whether an agent's work is done, by running the checks of a contract. They run in the
 * donegate binary, so neither the signing key nor a probe is in this process.
 *
 *     const tick = await new Gate().tick("done.toml", { vars: { slug } });
 *     if (!tick.done) agent.tell(tick.feedback);
 */

export type { Contract, ContractSource, Path, Value, Vars } from "./contract.js";
export * from "./errors.js";
export * from "./gate.js";
export * from "./guard.js";
export type { Check, CheckStatus, Finding, Progress, Status, Tick } from "./results.js";
