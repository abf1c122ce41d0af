package dev.hindsight;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaMember;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.hindsight.catalog.Enabling;
import dev.hindsight.database.Database;
import dev.hindsight.database.Session;
import dev.hindsight.history.Erasure;
import dev.hindsight.undo.Undo;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Keeps the API apart from the rest of the library. */
class ApiTest {
  private static final JavaClasses CORE =
      new ClassFileImporter()
          .importUrl(Hindsight.class.getProtectionDomain().getCodeSource().getLocation());

  private static Stream<Class<?>> exceptions(Package where) {
    var mark = where.getAnnotation(Internal.class);
    assertThat(mark).as("@Internal on %s", where).isNotNull();
    return Stream.of(mark.except());
  }

  private static boolean isApi(Class<?> type) {
    return type == Hindsight.class
        || (type.getPackage() != Hindsight.class.getPackage()
            && exceptions(type.getPackage()).anyMatch(type::equals))
        || (type.getDeclaringClass() != null && isApi(type.getDeclaringClass()));
  }

  private static boolean isOffered(JavaMember member) {
    return member.getModifiers().contains(JavaModifier.PUBLIC)
        && !member.isAnnotatedWith(Internal.class)
        && member.getAllInvolvedRawTypes().stream()
            .noneMatch(
                type -> type.isEquivalentTo(Session.class) || type.isEquivalentTo(Database.class));
  }

  @Test
  void theApiTakesAndReturnsNothingInternal() {
    List<JavaClass> api =
        CORE.stream()
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
            .filter(type -> isApi(type.reflect()))
            .toList();

    assertThat(api).map(JavaClass::getSimpleName).contains("Hindsight", "Plan", "Since");
    assertThat(
            api.stream()
                .flatMap(type -> type.getMembers().stream())
                .filter(ApiTest::isOffered)
                .flatMap(
                    member ->
                        member.getAllInvolvedRawTypes().stream()
                            .filter(type -> type.getName().startsWith("dev.hindsight"))
                            .filter(type -> !api.contains(type))
                            .map(type -> member.getFullName() + " shows " + type.getName())))
        .isEmpty();
  }

  @Test
  void theFrontEndsDoNotRebuildWhatItOffers() {
    noClasses()
        .should()
        .dependOnClassesThat(
            JavaClass.Predicates.equivalentTo(Undo.class)
                .or(JavaClass.Predicates.equivalentTo(Erasure.class)))
        .orShould()
        .callMethod(Enabling.class, "enable", List.class, List.class, List.class)
        .check(
            new ClassFileImporter()
                .withImportOption(new ImportOption.DoNotIncludeTests())
                .importPackages("dev.hindsight.api", "dev.hindsight.cli", "dev.hindsight.console"));
  }
}
