package engine

import (
	"cmp"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	authuser "k8s.io/apiserver/pkg/authentication/user"

	"github.com/claimcheck/claimcheck/pkg/apis/tenant"
)

// addresses reports whether the block's audience holds the caller, or the fault that hides it.
func (v *evaluation) addresses(b *block) (addressed bool, fault *field.Error) {
	if len(b.Faults.Audience) > 0 {
		return false, b.Faults.Audience[0]
	}
	if len(b.Audience) == 0 || isAmong(&v.request.User, b.Audience) {
		return true, nil
	}
	if v.request.byAnyone {
		// Someone may be in a deny rule's audience, and someone may be outside an allow rule's.
		return b.Action != tenant.ActionAllow || slices.Contains(b.Audience, everyUser), nil
	}
	for _, subject := range b.Audience {
		if subject.Kind != tenant.SubjectCustom {
			continue
		}
		if subject.Name == tenant.CustomTenantOwner && v.policy.rules().ownersBroken {
			fault = field.TypeInvalid(field.NewPath("spec", "owners"), field.OmitValueType{}, "the owners cannot be read")
			continue
		}
		member, err := v.isMember(subject.Name)
		// An error makes the whole verdict "cannot tell".
		v.err = cmp.Or(v.err, err)
		if member {
			return true, nil
		}
	}
	return false, fault
}

var everyUser = tenant.Subject{Kind: tenant.SubjectGroup, Name: authuser.AllAuthenticated}

func (e *Engine) isController(user *authenticationv1.UserInfo) bool {
	return e.options.Controller != "" && user.Username == e.options.Controller
}

func (v *evaluation) isMember(custom string) (bool, error) {
	user := &v.request.User
	switch custom {
	case tenant.CustomTenantOwner:
		return isAmong(user, v.policy.rules().owners), nil
	case tenant.CustomController:
		return v.isController(user), nil
	}
	configuration, err := v.state.Configuration(v.ctx, v.options.Configuration)
	if err != nil {
		return false, fmt.Errorf("reading CapsuleConfiguration %q: %w", v.options.Configuration, err)
	}
	if configuration == nil {
		return false, nil
	}
	spec := &configuration.Spec
	if custom == tenant.CustomAdministrator {
		return isAmong(user, spec.Administrators), nil
	}
	return isAmong(user, spec.Users) || isNamed(user, spec.UserNames, spec.UserGroups), nil
}

func isAmong(user *authenticationv1.UserInfo, subjects []tenant.Subject) bool {
	return slices.ContainsFunc(subjects, func(subject tenant.Subject) bool {
		switch subject.Kind {
		case tenant.SubjectUser, tenant.SubjectServiceAccount:
			return subject.Name == user.Username
		case tenant.SubjectGroup:
			return slices.Contains(user.Groups, subject.Name)
		default:
			return false
		}
	})
}

func isNamed(user *authenticationv1.UserInfo, names, groups []string) bool {
	return slices.Contains(names, user.Username) ||
		slices.ContainsFunc(groups, func(group string) bool { return slices.Contains(user.Groups, group) })
}
