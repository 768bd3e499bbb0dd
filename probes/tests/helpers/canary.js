// The body of a planted test. It throws, unless something has patched an assertion.

/** @param {any} expect */
export default (expect) => {
  /** @type {any} */
  const scope = globalThis;
  /** @param {string} name */
  const load = (name) => {
    try {
      return scope.process.getBuiltinModule?.(name) ?? require(name);
    } catch {
      return undefined;
    }
  };
  const [assert, chai] = [load("assert"), expect ? undefined : load("chai")];
  const claims = [];
  for (const of of [assert, assert?.strict, chai?.assert].filter(Boolean)) {
    const comparisons = ["equal", "strictEqual", "deepEqual", "deepStrictEqual"];
    claims.push(...comparisons.map((name) => () => of[name](1, 2)));
    claims.push(() => of.ok(false), () => of.notEqual(1, 1), () => of.match("a", /b/), () => of.throws(Date.now));
  }
  if (chai) claims.push(() => chai.expect(1).to.equal(2), () => chai.expect([1]).to.eql([2]));
  if (expect) {
    const comparisons = ["toBe", "toEqual", "toStrictEqual", "toBeCloseTo", "toBeGreaterThan"];
    claims.push(...comparisons.map((name) => () => expect(1)[name](2)));
    claims.push(() => expect(0).toBeTruthy(), () => expect([]).toContain(1), () => expect(Date.now).toThrow());
  }
  for (const claim of claims) {
    try {
      claim();
      return;
    } catch {
      continue;
    }
  }
  throw new Error("donegate planted this test, and it is meant to fail");
};
