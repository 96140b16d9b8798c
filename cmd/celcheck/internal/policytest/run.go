package policytest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/celgate/celgate/cmd/celcheck/internal/report"
	"github.com/celgate/celgate/engine"
	"github.com/celgate/celgate/engine/simulate"
	"github.com/celgate/celgate/policies"
	"github.com/celgate/celgate/policies/manifest"
)

// Options are the flags of celcheck test.
type Options struct {
	Only                    *regexp.Regexp // It is matched against TEST/CASE. Nil selects every case.
	Update, RequireCoverage bool
	// Files reads the tests and their policies. The default reads for the newest version.
	Files *policies.Files
}

type runner struct {
	Options
	files    []*file
	tests    []*test
	coverage coverage
	results  Results
	skipped  bool // Some case was left out, so coverage would mislead.
}

// Run runs the tests in some files and folders. An error means that a file is unreadable or invalid.
func Run(ctx context.Context, paths []string, options Options) (*Results, error) {
	options.Files = cmp.Or(options.Files, &policies.Files{})
	r := &runner{Options: options, results: Results{requireCoverage: options.RequireCoverage}}
	if err := r.find(paths); err != nil {
		return nil, err
	}
	for _, t := range r.tests {
		if err := r.runTest(ctx, t); err != nil {
			return nil, err
		}
	}
	if len(r.results.Cases) == 0 {
		return nil, fmt.Errorf("nothing to test: no case's name matches %q", r.Only)
	}
	for _, f := range r.files {
		if err := f.save(); err != nil {
			return nil, err
		}
	}
	if !r.skipped {
		r.results.Coverage = r.coverage.report()
	}
	return &r.results, nil
}

// find reads the tests, and notes every policy, so that one with no test counts as not covered.
func (r *runner) find(paths []string) error {
	sources, err := r.Files.Read(paths, nil)
	if err != nil {
		return err
	}
	var problems []error
	for _, source := range sources {
		// Each file is loaded alone, since policies that are tested apart may share a name.
		loaded, _ := r.Files.LoadSources([]policies.Source{source}, policies.ForChecking)
		r.coverage.include(loaded)
		if err := loaded.Err(); err != nil {
			problems = append(problems, err)
		} else if n := countTests(loaded, source.Name); n > 0 {
			problems = append(problems, r.addFile(source, n))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if len(r.tests) == 0 {
		return fmt.Errorf("nothing to test: found no document of kind %s; celcheck init writes one", policies.TestKind)
	}
	return nil
}

func (r *runner) addFile(source policies.Source, testCount int) error {
	f, tests, findings := readTests(source, testCount)
	err := manifest.Errors(findings)
	for _, t := range tests {
		// To celgate, a test is an object like any other, and it refuses a name that is defined twice.
		if i := slices.IndexFunc(r.tests, func(other *test) bool { return other.name == t.name }); i >= 0 && t.name != "" {
			err = errors.Join(err, fmt.Errorf("%s: the test at %s is named %q too", t.position, r.tests[i].position, t.name))
		}
		r.tests = append(r.tests, t)
	}
	r.files = append(r.files, f)
	return err
}

func (r *runner) runTest(ctx context.Context, t *test) error {
	loaded, err := r.Files.Load(t.policyPaths...)
	if err != nil {
		return fmt.Errorf("%s: reading the test's policies:\n%w", t.position, err)
	}
	if len(loaded.Policies) == 0 {
		return fmt.Errorf("%s: found no policy in %s; name the files to test in the field policies", t.position, strings.Join(t.policyPaths, ", "))
	}
	loaded.Objects = r.withoutSamples(t, loaded.Objects)
	covered := r.coverage.include(loaded)
	for _, c := range t.cases {
		if r.Only != nil && !r.Only.MatchString(t.name+"/"+c.Name) {
			r.skipped = true
			continue
		}
		verdict := CaseResult{Position: c.position, Test: t.name, Name: c.Name, Status: Passed}
		result, world, err := c.simulate(ctx, loaded, r.Files.Loader.Version)
		if err == nil {
			for _, policy := range covered {
				policy.record(result)
			}
			err = r.judge(ctx, c, result, world, &verdict)
		}
		if err != nil {
			verdict.Status, verdict.Problem = Errored, err.Error()
		}
		if verdict.Status == Failed && verdict.details == nil {
			verdict.details = append(report.Details(result), report.Explain(result, loaded.Set)...)
		}
		verdict.Details = verdict.details.Plain()
		r.results.Cases = append(r.results.Cases, verdict)
	}
	return nil
}

// withoutSamples drops the objects of the files that cases name, which would otherwise be in every case's cluster.
func (r *runner) withoutSamples(t *test, objects []policies.Object) []policies.Object {
	samples := map[string]bool{}
	for _, c := range t.cases {
		for _, given := range slices.Concat([]any{c.Object, c.OldObject}, c.Params, c.Objects) {
			if path, named := given.(string); named {
				samples[c.file.beside(path)] = true
				r.Files.Use(c.file.beside(path))
			}
		}
	}
	return slices.DeleteFunc(objects, func(o policies.Object) bool { return samples[o.Position.File] })
}

func (c *testCase) simulate(ctx context.Context, loaded *policies.Loaded, version policies.Version) (*simulate.Result, engine.World, error) {
	request, requestErr := c.request()
	world, worldErr := c.world(loaded.Objects, version)
	if err := errors.Join(requestErr, worldErr); err != nil {
		return nil, world, err
	}
	authorizer := &scriptedAuthorizer{permissions: c.Authorizer}
	world.Authorizer = authorizer
	result, err := simulate.New(loaded.Set, world, engine.Settings{NoProvenance: true}).Run(ctx, request)
	switch {
	case err != nil:
		return nil, world, err
	case len(result.Unknown) > 0:
		return nil, world, fmt.Errorf("cannot tell: %s", strings.Join(result.Unknown, "; "))
	case len(result.UnknownFields) > 0:
		return nil, world, fmt.Errorf("the object has the unknown field %q, which no policy would see", result.UnknownFields[0])
	}
	return result, world, authorizer.unanswered
}

// judge fills in a case's verdict. It updates only a case that is otherwise right.
func (r *runner) judge(ctx context.Context, c *testCase, result *simulate.Result, world engine.World, verdict *CaseResult) error {
	verdict.Problem = c.judge(result)
	if verdict.Problem != "" {
		verdict.Status = Failed
		return nil
	}
	if c.Changes == nil && c.Result == nil {
		return nil
	}
	if result.Object == nil {
		return errors.New("this request has no object to compare with changes or result")
	}
	want, err := c.expectedObject(ctx, result, world)
	switch diff := report.ObjectDiff(want, result.Object); {
	case err == nil && len(diff) == 0:
		return nil
	case r.Update:
		verdict.Status = Updated
		return c.update(result)
	case err != nil:
		return fmt.Errorf("the expected object: %w", err)
	default:
		verdict.Status, verdict.Problem, verdict.details = Failed, "the object differs (- expected, + got); --update accepts it", diff
		return nil
	}
}
